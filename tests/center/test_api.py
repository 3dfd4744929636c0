"""The HTTP API and the metrics, on a center that has heard known signals."""

import re
import time
from base64 import b64decode
from pathlib import Path

import numpy as np
import pytest

from bandwatch.answers.report import render_report
from bandwatch.spectrum import Grid
from bandwatch.units import HOUR_S
from bandwatch_fusion.providers import center_free, center_survey
from benchmarks.fuzz.runner import fuzz
from tests.center.local import LocalCenter, covers
from tests.system.harness import wait_for
from tests.system.scripted import decided

A, B, SPUR = (90.05e6, 90.15e6), (95.05e6, 95.15e6), (100.8e6, 100.81e6)
MARKUP = '<img src=x onerror="alert(1)">[red]\\'


@pytest.fixture
def heard(center):
    """A center with a fresh verdict, and a function that renews it."""
    node = center.node(MARKUP)

    def renew():
        return center.fused([(node, decided(A, unknown=[SPUR], duration_s=40))])  # a slow sweep stays fresh for long

    renew()
    center.speaker, center.renew = node, renew
    return center


def cells(answer, name):
    return np.frombuffer(b64decode(answer[name]), np.uint8).reshape(-1, answer["columns"])


def test_occupancy_names_the_band_and_who_heard_it(heard):
    for query in ({}, {"node": MARKUP}):
        verdict = heard.get("occupancy", **query)
        (band,) = verdict["bands"]
        assert (band["start_hz"], band["stop_hz"], band["name"]) == (*A, "FM 90.1")
        assert band["heard_by"] == {MARKUP: pytest.approx(20, abs=0.5)}
        assert covers(verdict["unknown"], 100.805e6)
    (signal,) = heard.get("signals")["signals"]
    assert signal["active"] and list(signal["heard_by"]) == [MARKUP] and signal["on_ratio"] == 1


def test_signal_is_heard_by_as_at_its_strongest(heard):
    heard.fused([(heard.speaker, decided(A, snr_db=3, duration_s=40))])
    assert heard.get("signals")["signals"][0]["heard_by"] == {MARKUP: pytest.approx(20, abs=0.5)}


def test_pictures_keep_a_narrow_peak_and_zoom_to_the_bins(heard):
    whole = heard.get("spectrum", columns=41)
    assert whole["status"] == "0" * 5 + "1" + "0" * 20 + "4" + "0" * 14
    assert whole["power_db"][5] == pytest.approx(-20, abs=1)
    assert heard.get("spectrum", start_hz="90M", stop_hz="90.2M")["status"] == "0" * 5 + "1" * 10 + "0" * 5
    assert set(heard.get("spectrum", start_hz="200M", stop_hz="201M")["power_db"]) == {None}

    first = heard.get("waterfall", columns=41)
    heard.renew()
    newer = heard.get("waterfall", columns=41, after=first["times_s"][-1])
    (row,) = cells(newer, "levels")
    assert newer["min_db"] + newer["step_db"] * (int(row[5]) - 1) == pytest.approx(-20, abs=1)
    assert "".join(map(str, cells(newer, "status")[0])) == whole["status"]


def test_free_offers_nothing_used_unknown_or_excluded(heard):
    channels = heard.get("free", width_hz=200_000, count=20, exclude="88M:89.5M")["channels"]
    assert len(channels) >= 10
    for barred in (A, SPUR, (88e6, 89.5e6)):
        assert all(channel["stop_hz"] <= barred[0] or channel["start_hz"] >= barred[1] for channel in channels)
    assert heard.get("free", width_hz="200k", band="90M:90.2M")["channels"] == []


def test_metrics_leave_unknown_channels_and_departed_nodes_out(heard):
    channels = {one.labels["channel"]: one.value for one in heard.samples() if "channel" in one.labels}
    assert (channels["90.1"], channels["96.6"]) == (1, 0) and "100.8" not in channels
    assert heard.metric("bandwatch_band_occupancy_ratio", zone="default", band="FM") == pytest.approx(10 / 2049)
    assert heard.metric("bandwatch_band_floor_db", band="FM") == pytest.approx(-40, abs=0.2)
    assert heard.metric("bandwatch_node_trust_ratio", node=MARKUP) == 1
    heard.revoke(MARKUP)
    wait_for(lambda: not any("node" in one.labels or "channel" in one.labels for one in heard.samples()), "no series")
    assert heard.get("occupancy")["stale"]


def test_range_that_no_node_covers_is_unknown(center):
    verdict = center.fused([(center.node("a"), decided(grid=Grid.regular(90e6, 10e3, 100), duration_s=40))])
    assert covers(verdict["unknown"], 100e6) and not covers(verdict["unknown"], 90.5e6)
    channels = center.get("free", width_hz="200k")["channels"]
    assert channels and all(90e6 <= channel["start_hz"] < channel["stop_hz"] <= 91e6 for channel in channels)


def test_history_shows_gaps_pages_and_feeds_the_commands(heard):
    hour_s = time.time() // HOUR_S * HOUR_S - 5 * HOUR_S
    for start_s in (hour_s, hour_s + 2 * HOUR_S):
        for second in range(40):
            heard.speaker.send(decided(*[B] * (second % 4 == 0), time_s=start_s + second, duration_s=1), live=False)
        heard.speaker.settle()
    period = {"from": hour_s, "to": hour_s + 3 * HOUR_S}
    wait_for(lambda: len(heard.get("events", **period)["events"]) == 20, "every burst")

    def occupancy():
        return [
            point["occupancy_ratio"]
            for point in heard.get("history/occupancy", band="95.05M:95.15M", **period)["points"]
        ]

    wait_for(lambda: occupancy() == [0.25, None, 0.25], "both hours")
    picture = heard.get("history/waterfall", rows=3, columns=41, **period)
    assert cells(picture, "occupancy")[:, [14, 15]].tolist() == [[0, 25], [255, 255], [0, 25]]

    pages = [heard.get("events", limit=7, **period)]
    while pages[-1]["next"]:
        pages.append(heard.get("events", limit=7, cursor=pages[-1]["next"], **period))
    assert [event for page in pages for event in page["events"]] == heard.get("events", **period)["events"]
    assert heard.get("events", min_duration_s=2, **period)["events"] == []

    logged, times = [], {"from_s": period["from"], "to_s": period["to"]}
    survey = center_survey(center=None, data=heard.data, zone=None, band="94M:96M", on_event=logged.append, **times)
    assert [event[:4] for event in logged] == [event[:4] for event in survey.events]
    assert survey.event_count == 20 and len(survey.gaps) == 2 and "FM 95.1" in render_report(survey)
    usages, plan = center_free(center=heard.url, zone=None)
    assert sum(usage.is_current for usage in usages) == 1 and plan.bands[0].name == "FM"
    assert heard.get("free", width_hz="100k", band="95.05M:95.15M")["channels"] == []  # quiet now, and busy today


def test_zones_are_apart_and_nodes_are_paged(tmp_path):
    with LocalCenter(tmp_path, "[zones.east]\n[zones.west]") as center:
        center.fused([(center.node("e", "east"), decided(A, duration_s=40))], zone="east")
        assert center.get("occupancy")["zone"] == "east"  # the only one with nodes
        center.fused([(center.node("w", "west"), decided(B, duration_s=40))], zone="west")
        assert [band["start_hz"] for band in center.get("occupancy", zone="east")["bands"]] == [A[0]]
        assert "say which zone" in center.http.get(f"{center.url}/api/v1/occupancy").json()["detail"]
        first = center.get("nodes", limit=1)
        second = center.get("nodes", limit=1, cursor=first["next"])
        assert (first["nodes"][0]["name"], second["nodes"][0]["name"], second["next"]) == ("e", "w", None)


def test_bad_requests_get_one_line(center):
    for request, cause in {
        "free": "width_hz",
        "free?width_hz=wide": "not a frequency",
        "occupancy?zone=mars": "no zone",
        "spectrum?node=nobody": "no node",
        "spectrum?start_hz=2M&stop_hz=1M": "under stop_hz",
        "events?from=soon": "not a time",
        "events?from=1h&to=2h": "before",
        "events?limit=1000000": "limit",
        "history/survey": "holds nothing",
    }.items():
        response = center.http.get(f"{center.url}/api/v1/{request}")
        assert response.is_client_error and cause in response.json()["detail"]


def test_openapi_describes_the_answers(center):
    schema = center.get("openapi.json")
    answer = schema["paths"]["/api/v1/free"]["get"]["responses"]["200"]["content"]["application/json"]["schema"]
    assert "channels" in schema["components"]["schemas"][answer["$ref"].rpartition("/")[2]]["properties"]


def test_on_loopback_a_foreign_page_can_neither_read_nor_change(center):
    def statuses(**headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        asked = [("GET", "metrics"), ("GET", "api/v1/status"), ("POST", "api/v1/models/unpin")]
        return {center.http.request(verb, f"{center.url}/{path}", headers=headers).status_code for verb, path in asked}

    assert not statuses() & {401, 403}
    assert not statuses(origin=center.url, sec_fetch_site="same-origin") & {401, 403}
    assert statuses(origin="https://foreign.example") == {403}
    assert statuses(origin="http://127.0.0.1:1") == {403}
    assert statuses(origin="null") == {403}
    assert statuses(sec_fetch_site="cross-site") == {403}
    assert statuses(host="rebound.example") == {403}
    assert statuses(host="localhost.rebound.example") == {403}
    assert statuses(x_forwarded_for="192.0.2.1") == {401}
    assert not statuses(host="proxy.example", authorization=f"Bearer {center.folder.token()}") & {401, 403}
    assert center.http.post(f"{center.url}/api/v1/models/pin", content=bytes((1 << 20) + 1)).status_code == 413


def test_on_other_addresses_the_token_is_needed(tmp_path):
    with LocalCenter(tmp_path, http="0.0.0.0:0") as center:
        for path in ("metrics", "api/v1/status", "api/v1/openapi.json"):
            for token, status in [("", 401), ("wrong", 401), (center.folder.token(), 200)]:
                headers = {"Authorization": f"Bearer {token}"} if token else {}
                assert center.http.get(f"{center.url}/{path}", headers=headers).status_code == status
        assert center.http.get(f"{center.url}/healthz").json() == {"status": "ok"}
        assert "0 of 0 nodes" in center.run("status")  # it finds the token in the data folder
        assert "token" in center.command("status", "--center", center.url).stderr


def test_fuzzed_requests_never_break_the_api():
    assert not fuzz("api", cases=300).failures


def test_manual_names_every_metric_and_route(heard):
    docs = Path(__file__).parents[2] / "docs"
    metrics, api = ((docs / name).read_text("utf-8") for name in ("metrics.md", "api.md"))
    names = re.findall(r"^# TYPE bandwatch_(\w+)", heard.http.get(f"{heard.url}/metrics").text, re.MULTILINE)
    assert len(names) > 30 and [name for name in names if f"`{name}`" not in metrics] == []
    routes = [path.removeprefix("/api/v1/").replace("{name}", "NAME") for path in heard.get("openapi.json")["paths"]]
    assert [route for route in routes if not route.startswith(("/", "models/")) and f"`{route}`" not in api] == []
