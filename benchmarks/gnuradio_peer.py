"""8-bit IQ to averaged spectra in GNU Radio with enlarged buffers. It runs under the Python that has GNU Radio."""

import sys
import time

from gnuradio import blocks, fft, gr

BINS = 1024
BUFFER_SAMPLES = 1 << 18

path, frames_per_spectrum = sys.argv[1], int(sys.argv[2])
# Read as signed bytes, in the one step that GNU Radio has for it. Unsigned ones would take it two steps more.
chain = [
    (blocks.file_source(gr.sizeof_char, path), 2 * BUFFER_SAMPLES),
    (blocks.interleaved_char_to_complex(), BUFFER_SAMPLES),
    (blocks.stream_to_vector(gr.sizeof_gr_complex, BINS), BUFFER_SAMPLES // BINS),
    (fft.fft_vcc(BINS, True, fft.window.hann(BINS), False), BUFFER_SAMPLES // BINS),
    (blocks.complex_to_mag_squared(BINS), 2 * frames_per_spectrum),
    (blocks.integrate_ff(frames_per_spectrum, BINS), 16),
]
for block, items in chain:
    block.set_min_output_buffer(items)
graph, spectra = gr.top_block(), blocks.vector_sink_f(BINS)
graph.connect(*(block for block, _ in chain), spectra)
start_s = time.process_time()
graph.run()
used_s = time.process_time() - start_s
print(used_s, len(spectra.data()) * frames_per_spectrum)
