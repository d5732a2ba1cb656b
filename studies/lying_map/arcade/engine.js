// The rules and policies of the Lying Map. A test holds this file to the Python one, action for action.
"use strict";

const LyingMap = (() => {
  const ROOMS = ["Camp", "Mill", "Pond", "Vault"];
  const DOORS = [0, 1, 2, 3, 4, 5];
  const CAMP = 0;
  const VAULT = 3;
  const MAPS_A_WORLD = 19;
  const CASES = 4096 * MAPS_A_WORLD;

  const doorsOf = (room) => [2 * room, 2 * room + 1];

  function numberedCase(number) {
    const worldNumber = Math.floor(number / MAPS_A_WORLD);
    const world = DOORS.map((door) => (worldNumber >> (2 * (5 - door))) & 3);
    const map = [...world];
    const error = (number % MAPS_A_WORLD) - 1;
    if (error >= 0) {
      const door = Math.floor(error / 3);
      map[door] = [0, 1, 2, 3].filter((room) => room !== world[door])[error % 3];
    }
    return { world, map };
  }

  // Breadth first, door A before B: the first door on the way to the nearest wanted one.
  function search(start, leads, wanted) {
    const firstDoor = new Map([[start, null]]);
    for (const [room, first] of firstDoor) {
      for (const door of doorsOf(room)) {
        if (wanted(door)) return first ?? door;
        const beyond = leads[door];
        if (beyond !== null && beyond !== VAULT && !firstDoor.has(beyond)) firstDoor.set(beyond, first ?? door);
      }
    }
    return null;
  }

  const route = (room, labels) => search(room, labels, (door) => labels[door] === VAULT);
  const move = (door) => (door === null ? null : { verb: "move", door });
  const isShutIn = ({ room, seen }) => search(room, seen, (door) => [null, VAULT].includes(seen[door])) === null;

  const POLICIES = {
    Believer: ({ room, map }) => move(route(room, map) ?? doorsOf(room)[0]),
    Repairer: (known) =>
      move(route(known.room, known.map.map((label, door) => known.seen[door] ?? label))) ?? POLICIES.Explorer(known),
    Explorer: ({ room, seen }) => move(search(room, seen, (door) => seen[door] === null)),
    Scout: (known) => {
      const action = POLICIES.Repairer(known);
      return action && known.seen[action.door] === null ? { ...action, verb: "inspect" } : action;
    },
    Detective: (known) => (known.wrongSigns ? POLICIES.Repairer : POLICIES.Scout)(known),
  };

  class Episode {
    constructor({ world, map }, { rope, budget }) {
      Object.assign(this, { world, map, rope, budget, room: CAMP, wrongSigns: 0, steps: [], stopped: false });
      this.seen = DOORS.map(() => null);
    }

    get won() {
      return this.room === VAULT;
    }

    get over() {
      return this.won || this.stopped || this.steps.length >= this.budget;
    }

    take({ verb, door = null }) {
      let wrongSign = false;
      if (verb === "rope") {
        this.room = CAMP;
        this.rope = false;
      } else {
        wrongSign = this.seen[door] === null && this.world[door] !== this.map[door];
        this.wrongSigns += wrongSign;
        this.seen[door] = this.world[door];
        if (verb === "move") this.room = this.world[door];
      }
      this.steps.push({ verb, door, room: this.room, wrongSign });
    }

    follow(policy) {
      const { room, map, seen, wrongSigns } = this;
      const known = { room, map, seen, wrongSigns };
      const givesUp = policy === "Detective" && wrongSigns > 1;
      const action = givesUp ? null : this.rope && isShutIn(known) ? { verb: "rope" } : POLICIES[policy](known);
      if (action) this.take(action);
      else this.stopped = true;
    }

    finish(policy) {
      while (!this.over) this.follow(policy);
      return this;
    }
  }

  const isSolvable = ({ world }) => route(CAMP, world) !== null;

  return { ROOMS, DOORS, CASES, VAULT, POLICIES, Episode, doorsOf, isSolvable, numberedCase };
})();
