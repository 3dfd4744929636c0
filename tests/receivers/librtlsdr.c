/* A stand-in for librtlsdr: one imaginary R820T dongle, for programs that link the real library.
 *
 * It follows the file `settings` in the folder $STANDIN_DIR, which tests rewrite while it runs (see standin.py),
 * and appends what it is told to do to the file `calls` there.
 */
#include <complex.h>
#include <fcntl.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

enum { NOT_FOUND = -1, INVALID = -2, NO_ACCESS = -3, NO_DEVICE = -4, BUSY = -6, BAD_RATE = -22 };
enum { MAX_TONES = 8, NOISE_LEVELS = 1 << 16, BLOCK_BYTES = 1 << 18, GAIN_STEPS = 29 };

static const int GAINS[GAIN_STEPS] = {0,   9,   14,  27,  37,  77,  87,  125, 144, 157, 166, 197, 207, 229, 254,
                                      280, 297, 328, 338, 364, 372, 386, 402, 421, 434, 439, 445, 480, 496};
static const char *SERIALS[] = {"00000001", "ROOF"};

typedef struct {
    double dongles, tuner, noise, dc, stale_s, fast, hang, unplugged, denied;
    int tones;
    double tone_hz[MAX_TONES], tone_level[MAX_TONES]; /* levels are in converter steps, at the highest gain */
} Settings;

typedef struct {
    int claim, gain, ppm, is_lost;
    volatile int is_cancelled;
    volatile uint32_t centre_hz, rate_hz;
    uint32_t heard_hz; /* the centre that samples come from, which lags after a retune */
    double stale_samples, phase[MAX_TONES], due_s;
    uint64_t random, served;
    unsigned char *canned;
} Dongle;

static float noise_levels[NOISE_LEVELS];

static int open_file(const char *name, int flags) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("STANDIN_DIR"), name);
    return open(path, flags | O_CREAT | O_CLOEXEC, 0600);
}

static int record(const char *call, long long value) {
    int file = open_file("calls", O_WRONLY | O_APPEND);
    dprintf(file, "%s %lld\n", call, value);
    return close(file);
}

static Settings settings(void) {
    Settings s = {0};
    FILE *file = fdopen(open_file("settings", O_RDONLY), "r");
    if (fscanf(file, "%lf %lf %lf %lf %lf %lf %lf %lf %lf", &s.dongles, &s.tuner, &s.noise, &s.dc, &s.stale_s, &s.fast,
               &s.hang, &s.unplugged, &s.denied) != 9)
        abort();
    while (s.tones < MAX_TONES && fscanf(file, "%lf %lf", s.tone_hz + s.tones, s.tone_level + s.tones) == 2) s.tones++;
    fclose(file);
    return s;
}

static double now_s(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static uint64_t next_random(uint64_t *state) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return *state >> 32;
}

/* A handle stays dead once its dongle was unplugged. */
static int is_lost(Dongle *d) { return d->is_lost |= !d->canned && settings().unplugged; }

static unsigned char digitise(float level) {
    level += 128;
    return level < 0 ? 0 : level > 255 ? 255 : (unsigned char)level;
}

static void synthesise(Dongle *d, const Settings *s, unsigned char *out, int samples) {
    double complex tone[MAX_TONES], turn[MAX_TONES];
    double gain = pow(10, (d->gain - GAINS[GAIN_STEPS - 1]) / 200.0);
    int heard = 0;
    for (int t = 0; t < s->tones; t++) {
        double cycles = (s->tone_hz[t] - d->heard_hz) / d->rate_hz;
        if (fabs(cycles) > 0.6) continue; /* what lies just outside the passband folds back into its edges */
        tone[heard] = gain * s->tone_level[t] * cexp(2 * I * M_PI * d->phase[t]);
        turn[heard++] = cexp(2 * I * M_PI * cycles);
        d->phase[t] = fmod(d->phase[t] + cycles * samples, 1);
    }
    float complex last = 0, dc = s->dc * (1 - 0.5 * I);
    float noise = hypot(s->noise * gain, 0.7); /* the converter has some noise of its own */
    uint64_t random = d->random;
    for (int n = 0; n < samples; n++) {
        uint32_t bits = next_random(&random);
        float complex white = CMPLXF(noise_levels[bits >> 16], noise_levels[bits & 0xffff]);
        float complex sample = noise * (white + 0.08f * last) + dc; /* the passband droops by 2.8 dB */
        last = white;
        for (int t = 0; t < heard; t++) sample += tone[t] *= turn[t];
        *out++ = digitise(crealf(sample));
        *out++ = digitise(cimagf(sample));
    }
    d->random = random;
}

/* Gives samples at the pace of the sample rate, or canned ones at once. */
static void serve(Dongle *d, unsigned char *out, int bytes) {
    d->served += bytes;
    if (d->canned) {
        for (int at = 0; at < bytes; at += BLOCK_BYTES)
            memcpy(out + at, d->canned, bytes - at < BLOCK_BYTES ? bytes - at : BLOCK_BYTES);
        return;
    }
    Settings s = settings();
    int samples = bytes / 2, stale = 0;
    if (d->heard_hz != d->centre_hz) {
        stale = fmin(samples, d->stale_samples);
        d->stale_samples -= stale;
        synthesise(d, &s, out, stale);
    }
    if (stale < samples) d->heard_hz = d->centre_hz;
    synthesise(d, &s, out + 2 * stale, samples - stale);
    d->due_s += (double)samples / d->rate_hz;
    usleep(1e6 * fmax(0, d->due_s - now_s()));
}

uint32_t rtlsdr_get_device_count(void) { return settings().unplugged ? 0 : settings().dongles; }
const char *rtlsdr_get_device_name(uint32_t index) { return "Stand-in RTL2832U"; }

int rtlsdr_get_device_usb_strings(uint32_t index, char *maker, char *product, char *serial) {
    if (index >= rtlsdr_get_device_count()) return INVALID;
    if (settings().denied) return NO_ACCESS;
    if (maker) strcpy(maker, "Nobody");
    if (product) strcpy(product, "Stand-in");
    if (serial) strcpy(serial, SERIALS[index]);
    return 0;
}

int rtlsdr_open(Dongle **handle, uint32_t index) {
    if (index >= rtlsdr_get_device_count()) return NOT_FOUND;
    Settings s = settings();
    if (s.denied) return NO_ACCESS;
    int claim = open_file(SERIALS[index], O_RDONLY); /* like a USB interface, held until it is closed */
    if (flock(claim, LOCK_EX | LOCK_NB)) return close(claim), BUSY;
    Dongle *d = *handle = malloc(sizeof(Dongle));
    *d = (Dongle){.claim = claim, .gain = GAINS[GAIN_STEPS - 1], .rate_hz = 2048000, .random = 1};
    for (int n = 0; n < NOISE_LEVELS; n += 2) {
        double radius = sqrt(-2 * log((next_random(&d->random) + 1) / 0x1p32));
        noise_levels[n] = radius * cos(2 * M_PI * next_random(&d->random) / 0x1p32);
        noise_levels[n + 1] = -noise_levels[n];
    }
    if (s.fast) synthesise(d, &s, d->canned = malloc(BLOCK_BYTES), BLOCK_BYTES / 2);
    return record("open", index);
}

int rtlsdr_close(Dongle *d) {
    record("served", d->served);
    close(d->claim);
    free(d->canned);
    free(d);
    return 0;
}

int rtlsdr_set_center_freq(Dongle *d, uint32_t hz) {
    if (is_lost(d)) return NO_DEVICE;
    d->stale_samples = settings().stale_s * d->rate_hz;
    d->centre_hz = hz;
    return record("centre", hz);
}

int rtlsdr_set_sample_rate(Dongle *d, uint32_t hz) {
    if (hz <= 225000 || hz > 3200000 || (hz > 300000 && hz <= 900000)) return BAD_RATE;
    return record("rate", d->rate_hz = hz);
}

int rtlsdr_set_freq_correction(Dongle *d, int ppm) { return ppm == d->ppm ? INVALID : record("ppm", d->ppm = ppm); }
int rtlsdr_set_tuner_gain(Dongle *d, int gain) { return is_lost(d) ? NO_DEVICE : record("gain", d->gain = gain); }
int rtlsdr_get_freq_correction(Dongle *d) { return d->ppm; }
int rtlsdr_get_tuner_gain(Dongle *d) { return d->gain; }
int rtlsdr_get_tuner_type(Dongle *d) { return settings().tuner; }
uint32_t rtlsdr_get_center_freq(Dongle *d) { return d->centre_hz; }
uint32_t rtlsdr_get_sample_rate(Dongle *d) { return d->rate_hz; }

int rtlsdr_get_tuner_gains(Dongle *d, int *gains) {
    if (gains) memcpy(gains, GAINS, sizeof GAINS);
    return GAIN_STEPS;
}

int rtlsdr_read_sync(Dongle *d, void *out, int bytes, int *bytes_read) {
    *bytes_read = 0;
    if (is_lost(d)) return NO_DEVICE;
    if (!d->canned && settings().hang)
        for (;;) pause(); /* for good, and with the dongle still claimed */
    d->due_s = now_s();
    serve(d, out, *bytes_read = bytes);
    return 0;
}

int rtlsdr_read_async(Dongle *d, void (*deliver)(unsigned char *, uint32_t, void *), void *context, uint32_t buffers,
                      uint32_t bytes) {
    bytes = bytes ? bytes : BLOCK_BYTES;
    unsigned char *block = malloc(bytes);
    for (d->is_cancelled = 0, d->due_s = now_s(); !d->is_cancelled && !is_lost(d);) {
        serve(d, block, bytes);
        if (!settings().hang) deliver(block, bytes, context);
    }
    free(block);
    return d->is_lost ? NO_DEVICE : 0;
}

int rtlsdr_cancel_async(Dongle *d) { return d->is_cancelled = 1, 0; }

#define RECORDED(name) int rtlsdr_set_##name(Dongle *d, int value) { return record(#name, value); }
RECORDED(agc_mode) RECORDED(bias_tee) RECORDED(direct_sampling) RECORDED(offset_tuning) RECORDED(tuner_gain_mode)

/* Programs bind these, and nothing here depends on them. */
#define IGNORED(name) int rtlsdr_##name() { return 0; }
IGNORED(reset_buffer) IGNORED(wait_async) IGNORED(get_index_by_serial) IGNORED(set_testmode) IGNORED(set_dithering)
IGNORED(set_tuner_if_gain) IGNORED(set_xtal_freq) IGNORED(get_xtal_freq) IGNORED(set_gpio_output)
IGNORED(set_gpio_input) IGNORED(set_gpio_bit) IGNORED(get_gpio_bit) IGNORED(set_gpio_byte) IGNORED(get_gpio_byte)
IGNORED(set_gpio_status)
