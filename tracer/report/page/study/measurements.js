// The tables of the scene and count on show, one topic at a time.

/** With all counts on show the table has a column for them, and otherwise its title names the one. */
function atCount(table) {
  if (state.counts || !table.isByCount) return table;
  const rows = table.rows.filter(({ level }) => level === state.spp).map((row) => ({ ...row, cells: row.cells.slice(1) }));
  return { ...table, rows, columns: table.columns.slice(1), title: `${table.title}, at ${budget(state.spp)}` };
}

const drawMeasurements = whenChanged(() => [state.scene, state.spp, state.sampler, state.table, state.counts, document.body.clientWidth], () => {
  const { tables, method } = scene();
  buttons($("topics"), tables.map(({ topic }) => [topic, topic]), state.table, (table) => update({ table }));
  drawTable($("measurements"), atCount(tables.find(({ topic }) => topic === state.table)), state.sampler);
  $("overall").hidden = !data.overall;
  if (data.overall) drawTable($("overall"), atCount(data.overall), state.sampler);
  $("method").textContent = method;
});
