// Builds the elements that sections are made of. Text enters the page only as text nodes.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function")
      element.addEventListener(name, value);
    else if (value !== undefined)
      element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity))
    if (child || child === 0) element.append(child);
  return element;
}

// h("p.note", {title}, ...children). A function among the attributes listens to that event.
function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  return fill(element, attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function replace(element, ...children) {
  element.replaceChildren();
  return fill(element, {}, children);
}

function section(id, title, controls, ...children) {
  return h("section", {id}, h("div.bar", {}, h("h2", {}, title), controls), children);
}

const note = (...text) => h("p.note", {}, text);
const clipped = (selector, text) => h(`${selector}.clip`, {title: text}, text);
const fact = (value, label) => h("div.fact", {}, h("b", {}, value), h("span", {}, label));

const swatch = (colour) => h("i.swatch", {style: `background:${colour}`});

function legend(entries) {
  return h("div.legend", {},
    entries.map(({name, colour}) => h("span.clip", {title: name}, swatch(colour), name)));
}

// Tabs and menus call `choose` with the chosen index, and with 0 as soon as they are made.
function tabs(labels, choose) {
  const pick = (chosen) => {
    buttons.forEach((button, index) => button.setAttribute("aria-pressed", index === chosen));
    choose(chosen);
  };
  const buttons = labels.map((label, index) => h("button", {click: () => pick(index)}, label));
  pick(0);
  return h("div.tabs", {}, buttons);
}

function menu(title, labels, choose) {
  choose(0);
  return labels.length > 1 &&
         h(
           "select",
           {"aria-label": title, change: (event) => choose(event.target.selectedIndex)},
           labels.map((label) => h("option", {}, label)),
         );
}

// Fills `holder` a part at a time, since thousands of elements would slow the page.
function paged(holder, items, first, render) {
  let shown = 0;
  const showMore = () => {
    const next = items.slice(shown, shown ? shown + 8 * first : first);
    fill(holder, {}, next.map(render));
    shown += next.length;
    button.hidden = shown === items.length;
    button.textContent = `Show more (${countText(items.length - shown)} left)`;
  };
  const button = h("button.more", {click: showMore});
  showMore();
  return button;
}

const tip = document.getElementById("tip");

// `lines` are pairs of a label and a value; those that are false are left out.
const pairsOf = (lines) =>
  lines.filter(Boolean).map(([label, value]) => [h("dt", {}, label), h("dd", {}, value)]);

function showTip(at, title, lines) {
  replace(tip, h("b", {}, title), h("dl", {}, pairsOf(lines)));
  tip.hidden = false;
  tip.style.left = tip.style.top = "0";

  const {offsetWidth: width, offsetHeight: height} = tip;
  const fitsBelow = at.clientY + height + 24 < innerHeight;
  tip.style.left = `${clamp(at.clientX + 14, 0, document.body.clientWidth - width - 8)}px`;
  tip.style.top = `${fitsBelow ? at.clientY + 16 : Math.max(at.clientY - height - 10, 0)}px`;
}

function hideTip() { tip.hidden = true; }

const tipOn = (title, lines) => ({
  pointermove: (event) => showTip(event, title, lines),
  pointerleave: hideTip,
});

// Canvases do not follow the style sheet, so they are painted again when it or their size changes.
const painters = [];
const themeColour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

function keepPainted(element, paint) {
  painters.push(paint);
  new ResizeObserver(paint).observe(element);
}

// A cleared context that draws in CSS pixels, and sharply on any screen.
function contextOf(canvas) {
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `11px ${getComputedStyle(document.body).fontFamily}`;
  context.textBaseline = "middle";
  return context;
}

function fitText(context, text, width) {
  let length = Math.min(text.length, Math.floor(width / 4));
  const cut = () => (length < text.length ? `${text.slice(0, length)}…` : text);
  for (let over; length > 0 && (over = context.measureText(cut()).width - width) > 0;) {
    length -= Math.ceil(over / 12);
  }
  return length >= Math.min(text.length, 2) ? cut() : "";
}
