// Draws the four rooms and where each door leads.
"use strict";

const drawMap = (() => {
  const PLACES = [[80, 190], [220, 85], [220, 295], [360, 190]];
  const OUTWARD = [Math.PI, -Math.PI / 2, Math.PI / 2];
  const RADIUS = 29;

  function add(parent, name, attributes, text = "") {
    const node = parent.appendChild(document.createElementNS(parent.namespaceURI, name));
    for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
    node.textContent = text;
    return node;
  }

  const toward = ([x, y], angle, distance) => [x + distance * Math.cos(angle), y + distance * Math.sin(angle)];

  // The four points of a cubic curve. A and B bend differently, so that no two arrows lie on each other.
  function curve(room, isB, beyond) {
    const [from, to] = [PLACES[room], PLACES[beyond]];
    if (room === beyond) {
      const angle = OUTWARD[room] + (isB ? 0.6 : -0.6);
      const at = (turn, distance) => toward(from, angle + turn, distance);
      return [at(-0.3, RADIUS), at(-0.42, 84), at(0.42, 84), at(0.3, RADIUS + 4)];
    }
    const angle = Math.atan2(to[1] - from[1], to[0] - from[0]);
    const reach = Math.hypot(to[0] - from[0], to[1] - from[1]) / 2.6;
    const bend = isB ? 0.62 : 0.22;
    const [out, back] = [angle - bend, angle + Math.PI + bend];
    return [toward(from, out, RADIUS), toward(from, out, reach), toward(to, back, reach), toward(to, back, RADIUS + 4)];
  }

  function drawDoor(svg, door, { beyond, look }) {
    const points = curve(door >> 1, door % 2, beyond);
    const group = add(svg, "g", { class: `door ${look}` });
    add(group, "path", { d: `M${points[0]} C${points.slice(1).join(" ")}` });
    const heading = Math.atan2(points[3][1] - points[2][1], points[3][0] - points[2][0]);
    const tip = toward(points[3], heading, 3);
    add(group, "polygon", { points: [tip, toward(tip, heading + 2.7, 11), toward(tip, heading - 2.7, 11)].join(" ") });
    const t = beyond === door >> 1 ? 0.5 : 0.24;
    const weights = [(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t * t * (1 - t), t ** 3];
    const [x, y] = [0, 1].map((axis) => points.reduce((sum, point, i) => sum + weights[i] * point[axis], 0));
    add(group, "circle", { cx: x, cy: y, r: 10 });
    add(group, "text", { x, y }, "AB"[door % 2]);
  }

  return (svg, doors, playerRoom) => {
    svg.replaceChildren();
    doors.forEach((shown, door) => drawDoor(svg, door, shown));
    PLACES.forEach(([x, y], room) => {
      const group = add(svg, "g", { class: `room${room === playerRoom ? " here" : ""}` });
      add(group, "circle", { cx: x, cy: y, r: RADIUS });
      add(group, "text", { x, y }, LyingMap.ROOMS[room]);
    });
  };
})();
