// Sets a page, and gives its words, rules and pictures in pixels. A region that runs over columns has a number in each.
(html) => {
  document.body.innerHTML = html;
  const edges = (box) => [box.left, box.top, box.right, box.bottom];
  const known = new Map();
  const boxOf = (element) => known.get(element) ?? known.set(element, element.getBoundingClientRect()).get(element);
  const shows = (box, element) => {
    for (let clip = element.closest(".clip"); clip; clip = clip.parentElement.closest(".clip")) {
      if (box.right > boxOf(clip).right + 9 || box.bottom > boxOf(clip).bottom + 3) return false;
    }
    return true;
  };
  const numbers = new Map([...document.querySelectorAll("[data-label], .flow")].map((each, index) => [each, index]));
  const placeOf = (box, element) => {
    const flow = element.closest(".flow"), region = element.closest("[data-label]");
    const count = parseInt(flow.style.columnCount) || 1;
    const column = Math.floor((count * ((box.left + box.right) / 2 - boxOf(flow).left)) / boxOf(flow).width);
    const part = count > 1 ? column : 0;
    return { label: region.dataset.label, region: 16 * numbers.get(region) + part, flow: 16 * numbers.get(flow) + part };
  };

  const words = [], range = document.createRange();
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const node = texts.currentNode, parent = node.parentElement;
    if (!parent.closest("[data-label]") || !node.data.trim()) continue;
    const style = getComputedStyle(parent), cell = parent.closest("td"), isMath = !!parent.closest("math");
    const look = {
      size: parseFloat(style.fontSize),
      bold: style.fontWeight > 500,
      italic: style.fontStyle == "italic" || (parent.localName == "mi" && node.data.length < 3),
      font: style.fontFamily,
      math: isMath,
      raised: parent.localName == "sup",
      cell: cell && [cell.parentElement.rowIndex, +cell.dataset.column, cell.colSpan],
    };
    const isUpper = style.textTransform == "uppercase" || style.fontVariantCaps == "small-caps";
    for (const word of node.data.matchAll(/\S+/g)) {
      range.setStart(node, word.index);
      range.setEnd(node, word.index + word[0].length);
      const box = range.getClientRects()[0];
      if (!box?.width || !shows(box, parent)) continue;
      words.push({ text: isUpper ? word[0].toUpperCase() : word[0], box: edges(box), ...look, ...placeOf(box, parent) });
    }
  }

  const level = [], upright = [];
  for (const element of document.querySelectorAll("[style*=border], [style*=background], u, mfrac")) {
    const style = getComputedStyle(element), box = element.getClientRects()[0];
    if (!box || !shows(box, element) || element.matches(".picture")) continue;
    const has = (side) => style[`border${side}Style`] != "none" || style.backgroundColor != "rgba(0, 0, 0, 0)";
    if (has("Top")) level.push([box.top, box.left, box.right]);
    if (has("Bottom") || element.localName == "u") level.push([box.bottom, box.left, box.right]);
    if (has("Left")) upright.push([box.left, box.top, box.bottom]);
    if (has("Right")) upright.push([box.right, box.top, box.bottom]);
    if (element.localName == "mfrac") level.push([(box.top + box.bottom) / 2, box.left, box.right]);
  }

  const drawn = [...document.querySelectorAll(".picture, table.grid")].filter((each) => shows(boxOf(each), each));
  const pictures = drawn.map((each) => ({ box: edges(boxOf(each)), ...placeOf(boxOf(each), each) }));
  return JSON.stringify({ words, level, upright, pictures });
}
