// Light or dark: as the system has it, until the reader chooses the other.

import { byId } from "./dom.js";
import { state, update } from "./state.js";

const KEY = "bandwatch.theme";
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = () => (prefersDark.matches ? "dark" : "light");

function apply() {
  const theme = localStorage.getItem(KEY) ?? systemTheme();
  document.documentElement.dataset.theme = theme;
  update({ theme });
}

export function startTheme() {
  byId("theme").addEventListener("click", () => {
    const other = state.theme === "dark" ? "light" : "dark";
    if (other === systemTheme()) localStorage.removeItem(KEY);
    else localStorage.setItem(KEY, other);
    apply();
  });
  prefersDark.addEventListener("change", apply);
  apply();
}
