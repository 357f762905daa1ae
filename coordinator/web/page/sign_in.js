import { command, h } from "reprise/dom.js";
import { remember, secretIn } from "reprise/source.js";

export function signInForm(complaint, onToken) {
  const input = h("input", { type: "password", id: "token", required: true, autocomplete: "off" });
  const alert = h("p.complaint", { role: "alert" }, complaint);
  const submit = (event) => {
    event.preventDefault();
    const secret = secretIn(input.value.trim());
    if (secret) {
      remember("token", secret);
      onToken();
    } else {
      alert.textContent = "That is not a whole join string or link.";
    }
  };
  return h(
    "form.card.sign-in",
    { onsubmit: submit },
    h("h1", "Sign in"),
    h(
      "label",
      { for: "token" },
      "Your join string, or the link that ",
      h("code", "reprise dashboard"),
      " printed",
    ),
    h("div.controls", input, h("button.primary", "Sign in")),
    alert,
    h("p.muted", "The owner of a coordinator makes a join string with:"),
    command("reprise token create --role view"),
  );
}
