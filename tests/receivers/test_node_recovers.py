"""A real center, and a real node for each kind of receiver. They go through the faults together, to save time."""

from contextlib import closing

from tests.receivers.helpers import RtlTcpServer
from tests.receivers.standin import StandIn
from tests.system.harness import RunningCenter, wait_for

ZONE = '[zones.default]\nranges = ["99M:104M"]\nbin_width = "10k"\n'
RTL_POWER = "pipe:rtl_power -f 99M:104M:10k -i 1 -g 49.6 -w hamming"
CAUSES = {
    "hang": {"usb": "hangs", "tcp": "silent", "pipe": "no sweep for"},
    "unplugged": {"usb": "dongle", "tcp": "rtl_tcp at", "pipe": "rtl_power"},
}


def test_nodes_recover_from_each_fault(tmp_path, monkeypatch):
    dongles = {name: StandIn(tmp_path / name) for name in ("usb", "tcp", "pipe")}
    dongles["usb"].set(dc=8, stale_s=0.05)
    dongles["tcp"].set(dc=8, stale_s=0.05)
    dongles["pipe"].set(dc=0.5)  # rtl_power throws away next to nothing after a retune

    def change(**behaviour):
        for dongle in dongles.values():
            dongle.set(**behaviour)

    def fault(name):
        return next(node["health"].get("fault") or "" for node in center.get("nodes")["nodes"] if node["name"] == name)

    def shows_only(name, tone_hz):
        strong = [band for band in center.get("occupancy", node=name)["bands"] if band["snr_db"] > 6]
        return len(strong) == 1 and strong[0]["start_hz"] < tone_hz < strong[0]["stop_hz"] and not fault(name)

    def expect_a_new_tone(tone_hz):
        change(tones=((tone_hz, 8),))
        for name in dongles:
            wait_for(lambda name=name: shows_only(name, tone_hz), f"{name} to show {tone_hz:.0f} Hz and nothing else")

    server = RtlTcpServer(tmp_path / "rtl_tcp.log", dongles["tcp"].env)
    with closing(server), RunningCenter(tmp_path / "center", config=ZONE) as center:
        for name, source in {"usb": "rtlsdr", "tcp": server.source, "pipe": RTL_POWER}.items():
            for variable, value in dongles[name].variables.items():
                monkeypatch.setenv(variable, value)
            center.start_node(name, "--source", source)
        wait_for(lambda: (center.metric("bandwatch_reports_total", node="pipe") or 0) >= 3, "the pipe's pace to show")
        expect_a_new_tone(100.305e6)

        change(tones=((101.505e6, 600),))
        for name in "usb", "tcp":  # rtl_power's rows do not tell of clipping
            wait_for(lambda name=name: "overload" in str(center.get("occupancy", node=name)["unknown"]), "an overload")
            wait_for(lambda name=name: center.get("events", kind="overload", node=name)["events"], "its event")
        expect_a_new_tone(99.505e6)

        for trouble, tone_hz in ("hang", 102.105e6), ("unplugged", 103.405e6):
            change(**{trouble: True})
            for name, cause in CAUSES[trouble].items():
                wait_for(lambda name=name, cause=cause: cause in fault(name), f"{name} to report {cause!r}")
                dongles[name].set(**{trouble: False})
            if trouble == "unplugged":  # rtl_tcp never opens its dongle again
                server.close()
                server.start()
            expect_a_new_tone(tone_hz)
