// Connects the page's controls to an episode.
"use strict";

(() => {
  const { ROOMS, DOORS, CASES, VAULT, POLICIES, Episode, doorsOf, isSolvable, numberedCase } = LyingMap;
  const byId = (id) => document.getElementById(id);
  const doorName = (door) => `${ROOMS[door >> 1]} ${"AB"[door % 2]}`;
  const KEYS = { a: "move-a", b: "move-b", 1: "inspect-a", 2: "inspect-b", r: "use-rope", n: "step", f: "finish", x: "restart" };
  let caseNumber;
  let episode;

  function freshCase() {
    for (;;) {
      const number = Math.floor(Math.random() * CASES);
      const drawn = numberedCase(number);
      if (isSolvable(drawn) && String(drawn.world) !== String(drawn.map)) return number;
    }
  }

  function load(number) {
    caseNumber = number;
    byId("spoiler").open = false;
    restart();
  }

  function restart() {
    episode = new Episode(numberedCase(caseNumber), { rope: byId("rope").checked, budget: byId("budget").valueAsNumber });
    show();
  }

  function describe({ verb, door, wrongSign }) {
    if (verb === "rope") return "Rope back to Camp.";
    const beyond = ROOMS[episode.world[door]];
    const what = verb === "move" ? `Through ${doorName(door)} to ${beyond}.` : `Inspect ${doorName(door)}: ${beyond}.`;
    return wrongSign ? `${what} Wrong sign: the map says ${ROOMS[episode.map[door]]}.` : what;
  }

  function status() {
    const used = episode.steps.length;
    if (episode.won) return `Won: entered the Vault on action ${used} of ${episode.budget}.`;
    if (episode.stopped) return `Lost: the policy stops in ${ROOMS[episode.room]}, with nothing left to try.`;
    if (episode.over) return `Lost: all ${episode.budget} actions are used.`;
    return `In ${ROOMS[episode.room]}, with ${episode.budget - used} of ${episode.budget} actions left.`;
  }

  function fill(list, items) {
    list.replaceChildren(
      ...items.map(([text, wrong]) => Object.assign(document.createElement("li"), { textContent: text, className: wrong ? "wrong" : "" })),
    );
  }

  function show() {
    const { world, map, seen, room, over } = episode;
    const known = (door) => ({ beyond: world[door], look: world[door] === map[door] ? "observed" : "wrong" });
    drawMap(byId("map"), DOORS.map((door) => (seen[door] === null ? { beyond: map[door], look: "claimed" } : known(door))), room);
    drawMap(byId("true-map"), DOORS.map(known), null);
    const lines = (leads) => DOORS.map((door) => `${doorName(door)} to ${ROOMS[leads(door)]}`).join(", ");
    byId("map").setAttribute("aria-label", `Your map: ${lines((door) => seen[door] ?? map[door])}`);
    byId("true-map").setAttribute("aria-label", `The true world: ${lines((door) => world[door])}`);
    fill(byId("log"), episode.steps.map((step) => [describe(step), step.wrongSign]));
    byId("case-number").textContent = String(caseNumber).padStart(6, "0");
    byId("budget-value").textContent = episode.budget;
    byId("status").textContent = status();
    byId("status").className = episode.won ? "won" : over ? "lost" : "";
    const manual = byId("player").value === "";
    byId("manual").hidden = !manual;
    byId("replay").hidden = manual;
    // Not `disabled`, which would drop the keyboard's focus in the middle of a game.
    for (const button of document.querySelectorAll(".actions button")) {
      button.setAttribute("aria-disabled", over || (button.id === "use-rope" && !episode.rope));
    }
    ["a", "b"].forEach((letter, side) => {
      const door = doorsOf(room)[side];
      const hint = room === VAULT ? "" : seen[door] === null ? `map says ${ROOMS[map[door]]}` : `leads to ${ROOMS[seen[door]]}`;
      byId(`hint-${letter}`).textContent = hint;
    });
  }

  function onAction(id, act) {
    byId(id).addEventListener("click", () => {
      if (byId(id).getAttribute("aria-disabled") === "true") return;
      act();
      show();
    });
  }

  for (const verb of ["move", "inspect"]) {
    ["a", "b"].forEach((letter, side) => onAction(`${verb}-${letter}`, () => episode.take({ verb, door: doorsOf(episode.room)[side] })));
  }
  onAction("use-rope", () => episode.take({ verb: "rope" }));
  onAction("step", () => episode.follow(byId("player").value));
  onAction("finish", () => episode.finish(byId("player").value));
  byId("restart").addEventListener("click", restart);
  byId("player").append(...Object.keys(POLICIES).map((name) => new Option(name, name)));
  for (const id of ["player", "rope", "budget"]) byId(id).addEventListener("input", restart);
  byId("case").addEventListener("change", ({ target }) => load(target.value ? Number(target.value) : freshCase()));
  byId("fresh").addEventListener("click", () => {
    byId("case").value = "";
    load(freshCase());
  });
  document.addEventListener("keydown", (event) => {
    const button = byId(KEYS[event.key.toLowerCase()] ?? "");
    if (!button?.offsetParent || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    button.click();
  });
  load(Number(byId("case").value) || freshCase());
})();
