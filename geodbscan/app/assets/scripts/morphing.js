// Make the page match what the server has rendered, without taking the focus or a drag from the user.

// While this is set, a change is on its way, so the user's values are newer than the server's.
let holdsValues = false;

function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) return old.nodeValue !== fresh.nodeValue && (old.nodeValue = fresh.nodeValue);
  // Its part of the answer has not come yet.
  if (fresh.hasAttribute("data-pending")) return old.classList.add("is-stale");
  const hadValue = old.getAttribute("value");
  copyAttributes(old, fresh);
  const wanted = { value: fresh.value, checked: fresh.checked };
  morphChildren(old, fresh);
  if (old.matches("input, select")) copyValue(old, wanted, hadValue);
}

function copyAttributes(old, fresh) {
  // The user opens and closes a fold, and a slider keeps its length until the server knows another.
  const isOwn = (name) => name === "open" || (name === "max" && fresh.dataset.leastMax);
  for (const { name } of [...old.attributes]) if (!fresh.hasAttribute(name) && !isOwn(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
}

function copyValue(control, { value, checked }, hadValue) {
  if (holdsValues || control.matches(":active")) return;
  if (control.matches("[type=checkbox], [type=radio]")) control.checked = checked;
  else if (control.matches("select, [type=range]")) control.value = control.getAttribute("value") ?? value;
  else if (hadValue !== control.getAttribute("value") || (control.dataset.option && control !== document.activeElement)) control.value = value;
}

// Children are paired by id, or else in turn. None is ever moved, since that would lose the focus.
function morphChildren(old, fresh) {
  const isPair = (a, b) => a && a.nodeName === b.nodeName && (a.id ?? "") === (b.id ?? "");
  let next = old.firstChild;
  const dropUpTo = (end) => {
    while (next !== end) [next] = [next.nextSibling, next.remove()];
  };
  for (const child of [...fresh.childNodes]) {
    let pair = next;
    while (child.id && pair && !isPair(pair, child)) pair = pair.nextSibling;
    if (isPair(pair, child)) {
      dropUpTo(pair);
      next = pair.nextSibling;
      morph(pair, child);
    } else old.insertBefore(child, next);
  }
  dropUpTo(null);
}

// `html` has an element for each part of the page that it replaces, with that part's id.
function showHtml(html, isAnotherStep) {
  const parsed = Object.assign(element("template", ""), { innerHTML: html }).content;
  for (const fresh of [...parsed.children]) {
    const old = document.getElementById(fresh.id);
    if (isAnotherStep) old.replaceChildren();
    morphChildren(old, fresh);
  }
  for (const fold of document.querySelectorAll("details[data-open]")) fold.open = true;
  for (const slider of document.querySelectorAll("[data-least-max]:not([max])")) Object.assign(slider, { max: slider.dataset.leastMax, value: slider.defaultValue });
}
