"""8-bit IQ to averaged spectra in GNU Radio with enlarged buffers. It runs under the Python that has GNU Radio."""

import sys
import time

from gnuradio import blocks, fft, gr

BINS = 1024
BUFFER_SAMPLES = 1 << 18

path, frames_per_spectrum = sys.argv[1], int(sys.argv[2])
# The offset of unsigned samples is left in the centre bins, which spares it a step.
chain = [
    (blocks.file_source(gr.sizeof_char, path), 2 * BUFFER_SAMPLES),
    (blocks.uchar_to_float(), 2 * BUFFER_SAMPLES),
    (blocks.stream_to_vector(gr.sizeof_float, 2 * BINS), BUFFER_SAMPLES // BINS),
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
