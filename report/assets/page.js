"use strict";

/** Appends an SVG element. Text goes in as text, never as markup. */
function draw(parent, tag, attributes, text) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  if (text !== undefined) element.textContent = text;
  parent.append(element);
  return element;
}

document.getElementById("theme").addEventListener("click", () => {
  const root = document.documentElement.style;
  const dark = root.colorScheme ? root.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.colorScheme = dark ? "light" : "dark";
});

/** Draws the broken order from the side of one box to the top of the other, or beside a shared lane. */
function drawArrow(lanes) {
  const [before, after] = [".before", ".after"].map((name) => lanes.querySelector(name));
  if (!before || !after || before === after) return;
  const right = (box) => box.offsetLeft + box.offsetWidth;
  const middle = (box) => box.offsetTop + box.offsetHeight / 2;
  const rightwards = after.offsetLeft >= before.offsetLeft;
  const side = rightwards ? 1 : -1;
  const [x, y] = [rightwards ? right(before) : before.offsetLeft, middle(before)];
  const blocked = [...lanes.querySelectorAll(".box")].some(
    (box) => box.offsetLeft === after.offsetLeft && box.offsetTop < after.offsetTop && box.offsetTop + box.offsetHeight > y,
  );
  let path;
  if (after.offsetLeft === before.offsetLeft) {
    path = `M${x},${y} h14 V${middle(after)} h-13 m6,-5 l-6,5 l6,5`;
  } else if (blocked || after.offsetTop < y + 20) {
    const edge = rightwards ? after.offsetLeft : right(after);
    path = `M${x},${y} H${edge - 10 * side} V${middle(after)} h${9 * side} m${-5 * side},-5 l${5 * side},5 l${-5 * side},5`;
  } else {
    const centre = after.offsetLeft + after.offsetWidth / 2;
    path = `M${x},${y} H${centre - 12 * side} q${12 * side},0 ${12 * side},12 V${after.offsetTop - 2} m-6,-8 l6,8 l6,-8`;
  }
  const arrow = lanes.querySelector(".arrow");
  arrow.replaceChildren();
  draw(arrow, "path", { d: path });
}

for (const lanes of document.querySelectorAll(".lanes")) {
  new ResizeObserver(() => drawArrow(lanes)).observe(lanes);
}
