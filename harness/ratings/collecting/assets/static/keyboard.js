// Finds the button that a key press stands for.

const buttons = [...document.querySelectorAll("[data-key]")];
const signs = new Set(buttons.flatMap((button) => [...button.dataset.key]));
let typed = "";

// On a Russian layout, or the number row of a French one, the key's place stands for its sign.
function signOf({ key, code }) {
  const sign = key.toLowerCase();
  if (signs.has(sign) || /^[a-z\d]$/.test(sign)) return sign;
  return /^(Digit|Key)/.test(code) ? code.at(-1).toLowerCase() : "";
}

// Gives the `button`, if any, and whether the answer `mayGoOn`, as 1 may to 10.
export function buttonFor(event, offered) {
  const sign = signOf(event);
  if (!sign) return {};
  const startingWith = (text) => offered.filter((button) => button.dataset.key.startsWith(text));
  typed = startingWith(typed + sign).length ? typed + sign : sign;
  const possible = startingWith(typed);
  const button = possible.find((each) => each.dataset.key === typed);
  return { button, mayGoOn: possible.length > 1 };
}

export function forgetTyped() {
  typed = "";
}
