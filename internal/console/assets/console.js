import { wireActions } from "./actions.js";
import { wireBudget } from "./budget.js";
import { wireLanguage } from "./language.js";
import { follow } from "./live.js";

const budget = document.getElementById("budget");
if (budget instanceof HTMLFormElement) wireBudget(budget);
if (document.getElementById("confirm")) wireActions();
wireLanguage();
follow();
