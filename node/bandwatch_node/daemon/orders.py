"""The center's plan and model: obeyed between sweeps, and kept so that the node can start without the center."""

import logging
from contextlib import suppress

from bandwatch.detect.detector import Detector
from bandwatch.detect.model import Model
from bandwatch.errors import BandwatchError
from bandwatch.units import format_hz, format_range_hz
from bandwatch.wire import UNTRAINED, ModelUpdate, Plan
from bandwatch_node.config import DEFAULT_PLAN, NodeConfig
from bandwatch_node.daemon.journal import Journal
from bandwatch_node.kept import keep

log = logging.getLogger(__name__)


class Orders:
    """Holds the detector that they call for."""

    def __init__(self, config: NodeConfig, journal: Journal) -> None:
        self._config, self._journal = config, journal
        self._model_path = config.folder / "model"
        kept_plan = config.kept_plan()
        self.plan = kept_plan or DEFAULT_PLAN
        self.detector = self._detector_for(self.plan)
        # What was last received, even if it was refused: the center need not send that again.
        self.plan_version = kept_plan.version if kept_plan else ""
        self.model_version = UNTRAINED
        self._use_kept_model()

    def obey(self, order: Plan | ModelUpdate) -> None:
        if isinstance(order, Plan):
            self._follow_plan(order)
        elif order.version != self.model_version:
            self._swap_model(order)

    def _detector_for(self, plan: Plan) -> Detector:
        settings = self._config.settings
        return Detector(settings.method or plan.method, ignore=plan.ignore + settings.ignore)

    def _follow_plan(self, plan: Plan) -> None:
        if plan.version == self.plan_version:
            return
        self.plan_version = plan.version
        if (plan.method, plan.ignore) != (self.plan.method, self.plan.ignore):
            try:
                self.detector = self._detector_for(plan)
            except BandwatchError as error:
                return log.warning("refused the center's plan: %s", error)
            self._use_kept_model()
        self.plan = plan
        keep(self._config.plan_path, plan)
        ranges = ", ".join(format_range_hz(start_hz, stop_hz) for start_hz, stop_hz in plan.ranges[:8])
        log.info("the center's plan is %s, in bins of %s", ranges, format_hz(plan.bin_hz))

    def _use_kept_model(self) -> None:
        try:
            with suppress(FileNotFoundError):
                model = Model.load(self._model_path)
                self.detector.use_model(model if model.method == self.detector.method else None)
        except (BandwatchError, OSError) as error:
            self._journal.note("model_refused", f"running untrained: {error}")
        self.model_version = self.detector.model_version

    def _swap_model(self, update: ModelUpdate) -> None:
        self.model_version = update.version
        try:
            model = Model.from_bytes(update.data) if update.data else None
            self.detector.use_model(model)
        except BandwatchError as error:
            return self._journal.note("model_refused", f"refused model {update.version}: {error}")
        log.info("the model is now %s", self.detector.model_version)
        try:
            if model:
                model.save(self._model_path)
            else:
                self._model_path.unlink(missing_ok=True)
        except OSError as error:
            log.warning("cannot keep the model: %s", error)
