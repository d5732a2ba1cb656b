// The notebook's filters, and labels that the theme leaves out. Every page reads well without this script.
(() => {
  const rowsOf = (page, address) =>
    [...page.querySelectorAll(".lb-entries > li")].map((row) => {
      for (const link of row.querySelectorAll("a")) link.href = new URL(link.getAttribute("href"), address);
      return row;
    });

  async function fetchRows(address) {
    const reply = await fetch(address);
    if (!reply.ok) throw new Error(reply.statusText);
    return rowsOf(new DOMParser().parseFromString(await reply.text(), "text/html"), address);
  }

  function enableFilters(form) {
    const list = document.querySelector(".lb-entries");
    const heading = document.querySelector(".lb-month");
    const months = [...document.querySelectorAll(".lb-months a")];
    const choices = [...form.querySelectorAll("select")];
    const [ownRows, ownHeading] = [rowsOf(document, location.href), heading.textContent];
    const matches = (row, { name, value }) =>
      name === "status" ? row.dataset.status.split("|").includes(value) : row.dataset[name] === value;
    let everyRow;

    async function apply() {
      let [rows, scope] = [ownRows, ownHeading];
      if (choices.some((choice) => choice.value)) {
        // A filter looks through the whole notebook, not just the month that is open.
        everyRow ??= Promise.all(months.map((month) => (month.ariaCurrent ? ownRows : fetchRows(month.href))));
        await everyRow.then(
          (pages) => ([rows, scope] = [pages.flat(), "All months"]),
          () => (everyRow = undefined),
        );
      }
      const chosen = choices.filter((choice) => choice.value);
      if (!chosen.length) [rows, scope] = [ownRows, ownHeading];
      const shown = rows.filter((row) => chosen.every((choice) => matches(row, choice)));
      list.replaceChildren(...shown);
      heading.textContent = scope;
      form.querySelector("output").value = chosen.length ? `${shown.length} of ${rows.length} entries` : "";
      const query = new URLSearchParams(chosen.map(({ name, value }) => [name, value])).toString();
      history.replaceState(history.state, "", query ? `?${query}` : location.pathname);
    }

    const asked = new URLSearchParams(location.search);
    for (const choice of choices) choice.value = asked.get(choice.name) ?? "";
    form.hidden = false;
    form.addEventListener("change", apply);
    if (choices.some((choice) => choice.value)) apply();
  }

  function start() {
    document.querySelector(".md-search[role=dialog]")?.setAttribute("aria-label", "Search");
    // Entries and findings are kept out of the navigation, so the theme cannot tell which tab they are under.
    const section = document.querySelector(".lb > .lb-eyebrow:first-child a");
    for (const tab of document.querySelectorAll(".md-tabs__link")) {
      if (tab.href === section?.href) tab.parentElement.classList.add("md-tabs__item--active");
    }
    const form = document.querySelector(".lb-filters[hidden]");
    if (form) enableFilters(form);
  }

  // With the theme's instant navigation, a page arrives without being loaded.
  if (window.document$) window.document$.subscribe(start);
  else start();
})();
