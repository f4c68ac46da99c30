// The server draws everything. This swaps in its latest page, and says so when there is none.
"use strict";

const gone = document.getElementById("gone");
let seen = new Date();

async function refresh() {
  try {
    // The address is rebuilt because fetch refuses one with a password in it.
    const answer = await fetch(location.origin + location.pathname, { cache: "no-store", signal: AbortSignal.timeout(5000) });
    if (!answer.ok) throw new Error(answer.statusText);
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    if (getSelection().isCollapsed) document.querySelector("main").replaceWith(page.querySelector("main"));
    document.title = page.title;
    seen = new Date();
    gone.hidden = true;
  } catch {
    document.title = "Gone · Lockstep";
    gone.querySelector("time").textContent = seen.toLocaleTimeString();
    gone.hidden = false;
  }
  setTimeout(refresh, 1000);
}

setTimeout(refresh, 1000);
