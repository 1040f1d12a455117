// The server draws the whole page. This sends its forms, and swaps in the parts that changed.

const POLL_MS = 400;
const ENDED = "The demo has ended. Run `sayso demo` for a new playground.";

const problem = document.getElementById("problem");
// Each part as it was drawn, so that what a visitor has typed or opened does not count as a change.
const drawn = new WeakMap();
for (const part of document.querySelectorAll("[data-live] > *")) drawn.set(part, part.outerHTML);

function update(region, fresh) {
  const stale = new Map([...region.children].map((part) => [part.id, part]));
  for (const part of [...fresh.children]) {
    const old = stale.get(part.id);
    stale.delete(part.id);
    if (old && drawn.get(old) === part.outerHTML) continue;
    drawn.set(part, part.outerHTML);
    if (old) replace(old, part);
    else region.appendChild(part).scrollIntoView({ block: "nearest" });
  }
  for (const part of stale.values()) part.remove();
}

function replace(old, part) {
  const focused = old.contains(document.activeElement) && document.activeElement;
  old.replaceWith(part);
  if (focused) (document.getElementById(focused.id) ?? part).focus({ preventScroll: true });
}

async function follow() {
  try {
    const page = new DOMParser().parseFromString(await (await fetch("/")).text(), "text/html");
    for (const region of document.querySelectorAll("[data-live]")) {
      update(region, page.getElementById(region.id));
    }
    setTimeout(follow, POLL_MS);
  } catch {
    problem.textContent = ENDED;
  }
}

document.addEventListener("submit", async (event) => {
  if (event.submitter?.formTarget) return;
  event.preventDefault();
  const form = event.target;
  const body = new URLSearchParams(new FormData(form, event.submitter));
  body.set("who", document.querySelector("[name=who]:checked").value);
  problem.textContent = "";
  if (form.id === "again") document.querySelector("[name=who]").checked = true;
  const box = form.elements.text;
  if (box) box.value = ""; // At once, so that a double click sends one message.
  const reply = await fetch(form.action, { method: "POST", body }).catch(() => null);
  if (reply?.ok) return;
  problem.textContent = reply ? await reply.text() : ENDED;
  if (box) box.value = body.get("text");
});

document.addEventListener("keydown", (event) => {
  if (event.target.id === "text" && event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.target.form.requestSubmit();
  }
});

follow();
