// Keeping a panel up to date, and taking its data away when that cannot be done.

import { PATIENCE_MS } from "./api.js";
import { state, watch } from "./state.js";

const SETTLE_MS = 60; // a gesture changes the view many times a second

/**
 * Call `show(await load())` again and again, one request at a time, while the tab is in sight.
 * `lose(error)` must remove whatever claims to be current. A change of the state's `keys` asks again at once,
 * and an answer to the earlier question is dropped. Returns a function that does the same.
 */
export function poll({ keys = [], everyMs, load, show, lose, isReady = () => state.zoneStatus }) {
  let timer, isBusy, isOutdated, shownMs;

  async function run() {
    if (isBusy || document.hidden) return;
    if (!isReady()) return runIn(SETTLE_MS);
    if (Date.now() - shownMs > everyMs() + PATIENCE_MS) forget(null);
    isOutdated = false;
    isBusy = true;
    const finish = await load().then((answer) => () => present(answer), (error) => () => forget(error));
    isBusy = false;
    runIn(isOutdated ? SETTLE_MS : everyMs());
    if (!isOutdated) finish();
  }

  function present(answer) {
    shownMs = Date.now();
    show(answer);
  }

  function forget(error) {
    shownMs = undefined;
    lose(error);
  }

  function runIn(ms) {
    clearTimeout(timer);
    timer = setTimeout(run, ms);
  }

  function refresh() {
    isOutdated = true;
    runIn(SETTLE_MS);
  }

  watch(keys, refresh);
  document.addEventListener("visibilitychange", () => runIn(0));
  runIn(0);
  return refresh;
}
