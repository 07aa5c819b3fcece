export { SubrequestBudget as Allowance } from "./subrequest-budget";
