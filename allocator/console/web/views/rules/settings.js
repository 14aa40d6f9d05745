// Every setting of a rule, in the words that the form and the history use. A new one is one entry here.

const months = ["January", "February", "March", "April", "May", "June", "July", "August", "September", "October", "November", "December"];

// A kind is "text" (the default), "whole", "list", "check", or "choice" with its options as [value, label].
export const groups = [
  {
    title: "Dates and resets",
    settings: [
      { path: "reset", label: "Serial starts again", kind: "choice", options: [
        ["", "As the pattern's date implies"], ["hour", "Every hour"], ["day", "Every day"], ["week", "Every week"],
        ["month", "Every month"], ["quarter", "Every quarter"], ["year", "Every year"], ["never", "Never"],
      ] },
      { path: "zone", label: "Time zone", hint: "Such as Europe/Paris. If empty, the server's." },
      { path: "year_start", label: "Fiscal year starts in", kind: "choice", options: [["", "No fiscal year"], ...months.map((name, i) => [i + 1, name])] },
      { path: "year_start_day", label: "Fiscal year starts on day", kind: "whole", hint: "If empty, the first of that month." },
      { path: "day_start", label: "Business day starts at", hint: "Such as 04:00. If empty, midnight." },
      { path: "retain", label: "Back-dating allowed for", hint: "Such as 30d, from the end of a period." },
    ],
  },
  {
    title: "Serials and length",
    settings: [
      { path: "start", label: "First serial", kind: "whole", hint: "If empty, 1." },
      { path: "end", label: "Last serial", kind: "whole", hint: "If empty, the highest that fits." },
      { path: "length", label: "Exact length", kind: "whole", hint: "Of the whole number, in characters." },
      { path: "max_length", label: "Greatest length", kind: "whole", hint: "Of the whole number, in characters." },
      { path: "overflow", label: "When the serial is full", kind: "choice", options: [["", "Stop (the default)"], ["error", "Stop"], ["widen", "Add a digit"]] },
      { path: "ordered", label: "Keep serials in order across servers", kind: "check", hint: "Slower: every number costs a trip to Redis." },
      { path: "gapless", label: "Leave no gaps", kind: "check", hint: "For invoices. Each number is taken in its document's own transaction, so it needs a SQL ledger and a ref." },
      { path: "dates_rise", label: "Refuse a date before the last one", kind: "check", hint: "Only for a rule that leaves no gaps." },
      { path: "scramble", label: "Scramble the serial", kind: "check", hint: "Hides how many you issue. The server needs a scramble secret." },
    ],
  },
  {
    title: "Variables",
    hasLimits: true,
    settings: [
      { path: "scope", label: "Count separately for", kind: "list", hint: "Variables that are not printed, such as tenant. Put commas between them." },
    ],
  },
  {
    title: "Leasing and safety",
    settings: [
      { path: "on_loss", label: "If Redis may have lost the counter", kind: "choice", options: [["", "As the config says"], ["skip", "Skip ahead"], ["refuse", "Stop until recovered"]] },
      { path: "loss_skip", label: "Serials to skip then", kind: "whole", hint: "If empty, as the config says." },
      { path: "lease.size", label: "Fixed lease size", kind: "whole", hint: "Serials that a process takes at a time. If empty, it follows demand." },
      { path: "lease.horizon", label: "A lease should last", hint: "Such as 30s." },
      { path: "lease.min", label: "Smallest lease", kind: "whole" },
      { path: "lease.max", label: "Largest lease", kind: "whole" },
      { path: "key", label: "Redis key", hint: "Only to share a counter or carry on another system's." },
      { path: "allow_overlap", label: "Allow numbers to repeat", kind: "check", hint: "Waives the check against every version of a rule that has issued numbers." },
    ],
  },
];

export const settings = [
  { path: "name", label: "Name" },
  { path: "pattern", label: "Pattern" },
  { path: "vars", label: "Limits on variables" },
  ...groups.flatMap((group) => group.settings),
];
