// Where the data comes from: the file itself, or the server with the viewer's token.

const inlined = JSON.parse(document.getElementById("data").textContent || "null");
const inlinedSeries = new Map(inlined?.series);

// The report of a page that was saved as a file. Undefined where a server is behind the page.
export const savedReport = inlined?.report;

// The browser keeps these for one host and port. A cookie would go to every port of the host.
const remembered = new Map();
export function recall(name) {
  try {
    return localStorage.getItem(`reprise-${name}`) ?? "";
  } catch {
    return remembered.get(name) ?? "";
  }
}
export function remember(name, value) {
  try {
    localStorage.setItem(`reprise-${name}`, value);
  } catch {
    remembered.set(name, value);
  }
}

// The secret in a join string, in a link from `reprise dashboard`, or by itself.
export const secretIn = (text) =>
  text.match(/(?:^|:\/\/|#token=|["'\s])([\w-]{32})(?:$|[@"'\s])/)?.[1];

export class Refusal extends Error {
  // `status` is that of HTTP, or 0 if there was no answer.
  constructor(status, message) {
    super(message);
    this.status = status;
  }

  get isOfToken() {
    return this.status === 401 || this.status === 403;
  }

  get mayPass() {
    return this.status === 0 || this.status >= 500;
  }
}

export async function ask(question, parameters = {}) {
  let response, text;
  try {
    response = await fetch(`api/${question}?${new URLSearchParams(parameters)}`, {
      headers: { Authorization: `Bearer ${recall("token")}` },
    });
    text = await response.text();
  } catch {
    throw new Refusal(0, "The server does not answer.");
  }
  if (!response.ok) throw new Refusal(response.status, text.trim());
  return JSON.parse(text);
}

export async function seriesOf(sweep, test) {
  if (!savedReport) return ask("series", { sweep, test });
  if (inlinedSeries.has(test)) return inlinedSeries.get(test);
  throw new Refusal(404, "This file does not hold this test's single runs.");
}
