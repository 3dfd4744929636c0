// Building the page's elements. Text only ever becomes text nodes, so no name can turn into markup.

export const byId = (id) => document.getElementById(id);

const isShown = (child) => child !== null && child !== undefined && child !== false && child !== "";

/** An element. Attributes whose names begin with `--` set CSS variables. Empty children are left out. */
export function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("--")) made.style.setProperty(name, value);
    else if (value === "" || isShown(value)) made.setAttribute(name, value);
  }
  made.append(...children.flat(Infinity).filter(isShown));
  return made;
}

/** A name from outside. Right-to-left text in it cannot reorder what stands around it. */
export const name = (text) => element("bdi", {}, text);

export const meter = (share) => element("span", { class: "meter", "--share": share });

/** Give a parent these children, changing only what differs, so that focus, selection and clicks survive updates. */
export function fill(parent, ...children) {
  morph(parent, element("div", {}, ...children));
}

function morph(old, wanted) {
  const children = [...wanted.childNodes];
  while (old.childNodes.length > children.length) old.lastChild.remove();
  children.forEach((child, index) => {
    const present = old.childNodes[index];
    if (!present) old.append(child);
    else if (!present.cloneNode().isEqualNode(child.cloneNode())) present.replaceWith(child);
    else morph(present, child);
  });
}

/** Set a menu's options, as [value, label] pairs, and its choice. */
export function fillMenu(menu, options, chosen) {
  fill(menu, options.map(([value, label]) => element("option", { value }, label)));
  if (menu.value !== chosen) menu.value = chosen;
}
