// Handles pointer and keyboard input on the timeline.

const TIMELINE_KEYS = {
  "w + =": (timeline) => timeline.zoom(0.7, timeline.pointerTime()),
  "s -": (timeline) => timeline.zoom(1 / 0.7, timeline.pointerTime()),
  "a arrowleft": (timeline) => timeline.pan(-0.15),
  "d arrowright": (timeline) => timeline.pan(0.15),
  "0": (timeline) => timeline.show(0, timeline.model.runLength),
  "f": (timeline) => timeline.selected && timeline.frameSelected(),
  ",": (timeline) => stepSelection(timeline, -1),
  ".": (timeline) => stepSelection(timeline, 1),
  "[": (timeline) => timeline.iterations.step(-1),
  "]": (timeline) => timeline.iterations.step(1),
  "r": (timeline) => followRelease(timeline),
  "escape": (timeline) => {
    timeline.deselect();
    timeline.iterations.close();
  },
};

// With nothing selected, starts from the first block in view.
function stepSelection(timeline, step) {
  const {view, selected, model} = timeline;
  const strip = selected?.strip ?? model.strips[0];
  if (!strip) return;

  const index =
    clamp(selected ? selected.index + step : strip.search(view.from), 0, strip.length - 1);
  timeline.select(strip, index);
  timeline.revealSelected();
}

// Goes from a wait to the span that ended it.
function followRelease(timeline) {
  const wakeup = timeline.selected?.links.endedBy.at(-1);
  const span = wakeup && signalOf(wakeup);
  if (!span) return;
  timeline.select(span.strip, span.index);
  timeline.revealSelected();
}

function hover(timeline, event) {
  const {row, strip, index, bubble, isUnknown} = timeline.hit(event.offsetX, event.offsetY);
  const onLabel = row && event.offsetX < timeline.view.left;
  timeline.canvas.style.cursor = onLabel ? "pointer" : "";
  if (strip)
    showTip(event, ...strip.describe(index));
  else if (bubble >= 0)
    showTip(event, ...describeBubble(row.node, bubble));
  else if (isUnknown)
    showTip(event, "Not known here", [["click", "to go to the nearest stretch that is known"]]);
  else if (onLabel)
    showTip(event, row.node.name, []);
  else
    hideTip();
}

function click(timeline, event) {
  const {row, strip, index, bubble, isUnknown} = timeline.hit(event.offsetX, event.offsetY);
  if (strip) {
    timeline.select(strip, index);
  } else if (bubble >= 0) {
    timeline.showBubble(row.node.bubbles.start(bubble), row.node.bubbles.end(bubble));
  } else if (isUnknown) {
    showCovered(timeline, row.node.kernel, timeAt(timeline.view, event.offsetX));
  } else if (row &&
             (row.node.children || (row.node.canFold && event.offsetX < timeline.view.left))) {
    row.node.folded = !row.node.folded;
    timeline.layOut();
  } else {
    timeline.deselect();
  }
}

function listenToPointer(timeline) {
  const {canvas, view} = timeline;
  let drag = null;

  fill(canvas, {
    pointerdown(event) {
      if (event.button !== 0) return;
      canvas.setPointerCapture(event.pointerId);
      drag = {x: event.offsetX, measures: event.shiftKey || event.offsetY < AXIS_HEIGHT};
      drag.time = timeAt(view, drag.x);
    },
    pointermove(event) {
      timeline.pointerX = event.offsetX;
      if (drag) drag.moved ||= Math.abs(event.offsetX - drag.x) > 3;
      if (!drag?.moved) {
        hover(timeline, event);
      } else if (drag.measures) {
        timeline.measured = [drag.time, timeAt(view, event.offsetX)];
        timeline.repaint();
      } else {
        timeline.pan((drag.time - timeAt(view, event.offsetX)) / (view.to - view.from));
      }
    },
    pointerup(event) {
      if (timeline.measured)
        timeline.show(Math.min(...timeline.measured), Math.max(...timeline.measured));
      else if (drag && !drag.moved)
        click(timeline, event);
      drag = timeline.measured = null;
    },
    pointercancel() { drag = timeline.measured = null; },
    pointerleave() {
      timeline.pointerX = undefined;
      hideTip();
    },
    dblclick: (event) => timeline.hit(event.offsetX, event.offsetY).strip && timeline.selected &&
                         timeline.frameSelected(),
  },
    []);

  // A plain wheel is left to scroll. A pinch arrives as a wheel with Ctrl.
  canvas.addEventListener("wheel", (event) => {
    if (event.ctrlKey || event.metaKey) {
      timeline.zoom(Math.exp(clamp(event.deltaY, -50, 50) / 120),
        timeAt(view, Math.max(event.offsetX, view.left)));
    } else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      timeline.pan((event.deltaX || event.deltaY) / view.width);
    } else {
      return;
    }
    event.preventDefault();
  }, {passive: false});
}

function listenToTimeline(timeline) {
  const {view, overview} = timeline;
  timeline.pointerTime = () =>
    (timeline.pointerX >= view.left ? timeAt(view, timeline.pointerX) : undefined);
  listenToPointer(timeline);

  const centre = (event) => {
    if (event.buttons !== 1) return;
    const time = timeAt({...view, from: 0, to: timeline.model.runLength}, event.offsetX);
    timeline.show(time - (view.to - view.from) / 2, time + (view.to - view.from) / 2);
  };
  fill(overview, {pointerdown: centre, pointermove: centre}, []);

  // The keys also work while the pointer is over the timeline, with no click to focus it.
  document.addEventListener("keydown", (event) => {
    const isMeant = event.target === timeline.scroller ||
                    (timeline.pointerX !== undefined && !event.target.matches("input, select"));
    const keys =
      Object.keys(TIMELINE_KEYS).find((list) => list.split(" ").includes(event.key.toLowerCase()));
    if (!isMeant || !keys || event.ctrlKey || event.metaKey || event.altKey) return;
    TIMELINE_KEYS[keys](timeline);
    event.preventDefault();
  });
}
