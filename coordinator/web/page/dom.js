// Elements are only ever built here, from nodes and text, so nothing that a test is called or
// prints can become markup.

// h("a.quiet", {href}, "text", [more]). Children that are null, undefined or false are left out.
export function h(spec, ...rest) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(element.style, value);
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (present(value)) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...flat(rest));
  return element;
}

const present = (value) => value !== null && value !== undefined && value !== false;
const flat = (children) => children.flat(Infinity).filter(present);

// Replaces an element's children. The focus moves to the new element with the same `data-key` or
// address, so that a live page stays usable by keyboard.
export function fill(parent, ...children) {
  const keyOf = (element) => element.dataset.key ?? element.getAttribute("href");
  const old = document.activeElement;
  const key = old !== parent && parent.contains(old) ? keyOf(old) : null;
  parent.replaceChildren(...flat(children));
  if (key === null) return;
  const heir = [...parent.querySelectorAll("[data-key], [href]")].find((it) => keyOf(it) === key);
  heir?.focus({ preventScroll: true });
  if (heir?.type === "search") heir.setSelectionRange(old.selectionStart, old.selectionEnd);
}

export function address(page, parameters = {}) {
  const query = new URLSearchParams(parameters).toString();
  return `#/${page}${query && "?"}${query}`;
}

// `tone` is "bad", "warn", "good", "live" or "plain".
export const badge = (text, tone) => h(`span.badge.${tone}`, text);

export const card = (...children) => h("div.card", children);

export const section = (title, ...children) => h("section", h("h2", title), children);

export const empty = (...children) => h("p.card.empty", children);

export function heading(title, ...facts) {
  return h(
    "div.heading",
    h("h1", title),
    h(
      "p.facts",
      flat(facts).map((fact) => h("span", fact)),
    ),
  );
}

// Each is [value, label].
export function figures(...pairs) {
  return h(
    "dl.figures",
    pairs.filter(present).map(([value, label]) => h("div", h("dt", label), h("dd", value))),
  );
}

// Each column is [title, (row) => cell, classes]. A narrow screen leaves out "minor" columns.
export function table(columns, rows) {
  const cell = (tag, [, , classes = ""]) => [tag, ...classes.split(" ")].join(".");
  return h(
    "div.card.scrolls",
    h(
      "table",
      h(
        "thead",
        h(
          "tr",
          columns.map((it) => h(cell("th", it), { scope: "col" }, it[0])),
        ),
      ),
      h(
        "tbody",
        rows.map((row) =>
          h(
            "tr",
            columns.map((it) => h(cell("td", it), it[1](row))),
          ),
        ),
      ),
    ),
  );
}

// Control characters are shown as their symbols.
function visible(text) {
  return text.replace(/[^\P{Cc}\t\n\r]/gu, (it) =>
    it < " " ? String.fromCharCode(0x2400 + it.charCodeAt(0)) : "\ufffd",
  );
}

// Long text that scrolls. `toneOf` may give a line a class.
export function output(text, toneOf = () => "") {
  return h(
    "pre.output",
    { tabindex: 0 },
    h(
      "code",
      visible(text)
        .trimEnd()
        .split("\n")
        .map((line) => h(`span.${toneOf(line)}`, `${line}\n`)),
    ),
  );
}

export function diff(text) {
  return output(text, (line) => ({ "+": "added", "-": "removed", "@": "hunk" })[line[0]] ?? "");
}

export function command(line) {
  const code = h("code", line);
  const button = h("button", { "aria-live": "polite", "data-key": `copy ${line}` }, "Copy");
  button.addEventListener("click", () => {
    getSelection().selectAllChildren(code);
    navigator.clipboard?.writeText(line).then(
      () => {
        getSelection().removeAllRanges();
        button.textContent = "Copied";
        setTimeout(() => {
          button.textContent = "Copy";
        }, 1500);
      },
      () => {
        /* It stays selected, for the user to copy. */
      },
    );
  });
  return h("div.command", code, button);
}

// Each option is [value, text].
export function choice(label, options, chosen, choose) {
  return h(
    "select",
    { "aria-label": label, "data-key": label, onchange: (event) => choose(event.target.value) },
    options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );
}

export function searchBox(label, value, search) {
  return h("input", {
    type: "search",
    "aria-label": label,
    placeholder: label,
    "data-key": label,
    value,
    spellcheck: "false",
    oninput: (event) => search(event.target.value),
  });
}

// The first `step` items as `draw` shows them, and a button for more. `state.shown` remembers how
// many there are.
export function paged(items, step, draw, state = {}) {
  const box = h("div.paged");
  const show = (count) => {
    state.shown = count;
    const left = items.length - count;
    fill(
      box,
      draw(items.slice(0, count)),
      left > 0 &&
        h(
          "button.more",
          { "data-key": "more", onclick: () => show(count + step) },
          `Show ${Math.min(step, left)} more of ${left.toLocaleString("en")}`,
        ),
    );
  };
  show(state.shown ?? step);
  return box;
}
