// Each side's steps against the clock, on one scale.

const MAX_LANES = 8;
const FINEST_SHARE = 1 / 500; // of the scale: the steps within so short a time are drawn as one

/** Steps that overlap in time go in lanes beneath each other. */
function lanesOf(steps, scaleMs) {
  const lanes = [];
  for (const step of steps) {
    const isFree = (lane) => lane.endMs <= step.startMs + scaleMs / 1000;
    if (!lanes.some(isFree) && lanes.length < MAX_LANES) lanes.push({ endMs: 0, steps: [] });
    const freeLane = lanes.find(isFree);
    const lane = freeLane ?? lanes.at(-1);
    lane.endMs = step.startMs + step.durationMs;

    const before = lane.steps.at(-1);
    const reachMs = freeLane ? lane.endMs : step.startMs;
    const isLost = before && reachMs - before.startMs < scaleMs * FINEST_SHARE;
    if (!isLost) lane.steps.push(step);
    else if (step.mark === "failed") lane.steps[lane.steps.length - 1] = step;
  }
  return lanes.map((lane) => lane.steps);
}

function timelineBar(step, firstMs, scaleMs, onClick) {
  const bar = element("i", `${step.isModel ? "model" : "tool"} ${step.mark ?? ""}`);
  bar.style.left = `${(100 * (step.startMs - firstMs)) / scaleMs}%`;
  bar.style.width = `${(100 * step.durationMs) / scaleMs}%`;
  bar.title = `${step.place + 1}. ${stepTitle(step)}, ${duration(step.durationMs)}`;
  bar.addEventListener("click", onClick);
  return bar;
}

function timelinesOf(paths, labels, goTo) {
  const container = element("div", "timelines");
  const timelines = [];
  for (const [side, path] of Object.entries(paths)) {
    const steps = path.filter((step) => step.startMs !== null);
    if (steps.length === 0) continue;
    steps.sort((one, other) => one.startMs - other.startMs);
    const firstMs = steps[0].startMs;
    const lengthMs = largest(steps.map((step) => step.startMs + step.durationMs - firstMs));
    timelines.push({ side, steps, firstMs, lengthMs });
  }
  const scaleMs = largest(timelines.map((timeline) => timeline.lengthMs)) || 1;

  for (const { side, steps, firstMs, lengthMs } of timelines) {
    const bar = (step) => timelineBar(step, firstMs, scaleMs, () => goTo(side, step.place));
    const lanes = lanesOf(steps, scaleMs).map((lane) => element("div", "track", ...lane.map(bar)));
    const key = container.childElementCount === 0 ? " (filled: model, outlined: tool)" : "";
    const caption = `${labels[side]}: ${duration(lengthMs)} from first step to last${key}`;
    container.append(element("figure", side, element("figcaption", "soft", caption), ...lanes));
  }
  return container;
}
