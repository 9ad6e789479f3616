import { connect } from "/tickwire.js";
import { byId, setText } from "./elements.js";
import { isOwnSession } from "./game.js";
import { PlayView } from "./play.js";
import { WatchView } from "./watch.js";

// With a token, the browser adds what its sign-in box was given to every request.
const watcher = connect(location.origin, { timeout: 10 });
// A game waits for its server for as long as the client can: a day.
const player = connect(location.origin, { timeout: 86_400 });
const play = new PlayView(player, watcher);
const views = { watch: new WatchView(watcher, isOwnSession, takeSeat), play };
let stopMonitor = () => {};

/** @param {import("./free-seats.js").FreeSeat} seat */
function takeSeat(seat) {
  play.takeSeat(seat);
  location.hash = "#play";
}

function showCurrentView() {
  const current = location.hash === "#play" ? "play" : "watch";
  for (const [name, view] of Object.entries(views)) {
    byId(`${name}-view`).hidden = byId(`${name}-error`).hidden = name !== current;
    byId(`${name}-tab`).ariaCurrent = String(name === current);
    view.setVisible(name === current && !document.hidden);
  }
}

/** @param {boolean} isReachable */
function showConnection(isReachable) {
  const notice = "Reconnecting… The server is not answering. This page goes on when it is back.";
  setText(byId("connection"), isReachable ? "" : notice);
  document.body.classList.toggle("unreachable", !isReachable);
  for (const view of Object.values(views)) view.setReachable(isReachable);
}

function followVisibility() {
  stopMonitor();
  showConnection(true);
  if (!document.hidden) stopMonitor = watcher.monitor(showConnection);
  showCurrentView();
}

addEventListener("hashchange", showCurrentView);
document.addEventListener("visibilitychange", followVisibility);
// A page that comes back from the browser's history finds its game ended, and keeps its episodes.
addEventListener("pagehide", () => player.close());
followVisibility();
