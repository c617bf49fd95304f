// Sortable tables. A column has a title and a value. It may also have: `text`, for its cell; `link`, for the change of
// view that a click makes; `order`, to sort by in place of the value; `isName`; `meaning`; and `total`, for a bar.

const FIRST_ROWS = 12;

function cellOf(column, row) {
  const value = column.value(row);
  const format = column.text || (column.isName ? String : whole);
  const text = format(value, row);
  const cell = make("td", column.isName ? "left name" : "", column.link ? link(text, column.link(row)) : text);
  if (column.isName || format === brief) cell.title = column.isName ? text : whole(value);
  if (column.total) {
    const percent = Math.min(100, (100 * value) / column.total);
    cell.style.background = `linear-gradient(to left, var(--bar) ${percent}%, transparent ${percent}%)`;
  }
  return cell;
}

const tableKeys = (name) => [`${name}.sort`, `${name}.rows`];

// `order` is the default: a column's index, and "up" or "down".
function sortableTable(name, columns, rows, order, isMarked = () => false) {
  const [sortKey, rowsKey] = tableKeys(name);
  const wanted = /^(\d+)(up|down)$/.exec(chosen(sortKey));
  const [, index, direction] = wanted && columns[wanted[1]] ? wanted : /^(\d+)(up|down)$/.exec(order);
  const sortColumn = columns[index];
  const value = sortColumn.order || sortColumn.value;
  const sign = direction === "up" ? 1 : -1;
  const sorted = [...rows].sort((a, b) => sign * ((value(a) > value(b)) - (value(a) < value(b))));
  const titles = columns.map((column, i) => {
    const button = Object.assign(make("button", "", column.title), {id: `${name}-${i}`, title: column.meaning || ""});
    const rises = column === sortColumn ? sign < 0 : column.isName;
    button.onclick = () => go({[sortKey]: `${i}${rises ? "up" : "down"}`});
    const title = make("th", column.isName ? "left" : "", button);
    if (column === sortColumn) title.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    return title;
  });
  const limit = Math.max(Number(chosen(rowsKey)) || 0, FIRST_ROWS);
  const lines = sorted.slice(0, limit).map((row) =>
    make("tr", isMarked(row) ? "chosen" : "", ...columns.map((column) => cellOf(column, row))));
  const more = make("button", "more", `Show more (${whole(rows.length - lines.length)} left)`);
  Object.assign(more, {id: `${name}-more`, hidden: lines.length === rows.length});
  more.onclick = () => go({[rowsKey]: limit * 4});
  const table = make("table", "", make("thead", "", make("tr", "", ...titles)), make("tbody", "", ...lines));
  return make("div", "", make("div", "scrolls", table), more);
}
