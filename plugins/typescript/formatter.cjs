// A formatter for eslint, which gives each problem a line of fields with tabs between them.

/**
 * @typedef {{severity: number, line?: number, column?: number, ruleId: string | null, message: string}} Problem
 * @param {{filePath: string, messages: Problem[]}[]} files
 * @returns {string}
 */
module.exports = (files) => {
  const lines = [];
  for (const file of files) {
    for (const problem of file.messages) {
      const severity = problem.severity === 2 ? "error" : "warning";
      const message = problem.message.replace(/\s+/g, " ");
      lines.push([severity, file.filePath, problem.line ?? 1, problem.column ?? 1, problem.ruleId ?? "", message].join("\t"));
    }
  }
  return lines.join("\n");
};
