// The program that a template runs, and that each spare child runs again while it waits: see rehearse.go.

(async () => {
  const global = /** @type {any} */ (globalThis);
  const tools = global.__rehearsal;
  delete global.__rehearsal;
  const rows = await Promise.all([1, 2].map((id) => tools.echo({ id, tags: ["é"] })));
  // This text is always new, so V8 has to parse it.
  let total = new Function("rows", `return rows.reduce((sum, row) => sum + row.id, 0) // ${global.performance.now()}`)(rows);
  total += await tools.echo(total);
  global.console.log("rehearsed", total);
  return { total, tag: rows[0].tags[0] };
});
