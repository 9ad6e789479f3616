// The form of settings. Each field's limits are its attributes in index.html.

/** @typedef {Record<string, number>} Settings */

// An iteration keeps all its steps in memory until it has learnt from them.
const MOST_STEPS = 1_000_000;

const form = document.forms[0];
const inputs = [...form.querySelectorAll("input")];
const problem = Object.assign(document.createElement("p"), { id: "problem" });
form.addEventListener("input", clearProblem);

/** @returns {Settings} */
export function readSettings() {
  return Object.fromEntries(inputs.map((input) => [input.name, input.valueAsNumber]));
}

/** @param {Settings} settings */
export function showSettings(settings) {
  for (const [name, value] of Object.entries(settings)) form[name].value = value;
  clearProblem();
}

/** Shows the rule under the first field that breaks one, and returns it; or "" if none does. */
export function checkSettings() {
  clearProblem();
  const [input, rule] = firstProblem() ?? [];
  if (!input || !rule) return "";
  input.ariaInvalid = "true";
  problem.textContent = rule;
  input.parentElement?.after(problem);
  input.focus();
  problem.scrollIntoView({ block: "nearest" });
  return rule;
}

function clearProblem() {
  for (const input of inputs) input.ariaInvalid = null;
  problem.remove();
}

/** @returns {[HTMLInputElement, string] | undefined} */
function firstProblem() {
  for (const input of inputs) {
    const name = input.labels?.[0].textContent?.trim();
    const [min, max] = [input.min, input.max].map((text) => Number(text).toLocaleString("en"));
    // The fractions are the learning rate and the discount. With either at 0, nothing is learnt.
    const isFraction = input.step === "any";
    if (input.validity.valid && !(isFraction && input.valueAsNumber === 0)) continue;
    const rule = isFraction ? `above 0 and at most ${max}` : `a whole number from ${min} to ${max}`;
    return [input, `${name} must be ${rule}.`];
  }
  const { games, steps } = readSettings();
  if (games * steps <= MOST_STEPS) return undefined;
  const most = MOST_STEPS.toLocaleString("en");
  return [form.steps, `Games per iteration times Steps per game must be at most ${most}.`];
}
