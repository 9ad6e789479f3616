import { connect } from "/tickwire.js";
import { byId } from "./elements.js";
import { PlayView } from "./play.js";
import { WatchView } from "./watch.js";

// With a token, the browser adds what its sign-in box was given to every request.
const client = connect(location.origin, { timeout: 30 });
const views = { watch: new WatchView(client), play: new PlayView(client) };

function showCurrentView() {
  const current = location.hash === "#play" ? "play" : "watch";
  for (const [name, view] of Object.entries(views)) {
    byId(`${name}-view`).hidden = name !== current;
    byId(`${name}-tab`).ariaCurrent = String(name === current);
    view.setVisible(name === current && !document.hidden);
  }
}

addEventListener("hashchange", showCurrentView);
document.addEventListener("visibilitychange", showCurrentView);
addEventListener("pagehide", () => client.close());
// A page that comes back from the browser's history has already closed its session.
addEventListener("pageshow", (event) => event.persisted && location.reload());
showCurrentView();
