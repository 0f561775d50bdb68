import { read, readList } from "./api.js";
import { heatMap } from "./chart.js";
import { h } from "./dom.js";
import { count, duration, sum } from "./format.js";
import { actions, alert, badge, card, cutShort, filterForm, heading, link, pager, pairs, pick, preview, route, table, tabs, tally, when } from "./parts.js";
import { repair } from "./repair.js";

const backlog = (queue) => sum(queue.Partitions, (lane) => lane.Backlog);
const deadLetters = (queue) => sum(queue.Partitions, (lane) => lane.DeadLetters);
const isPaused = (queue) => queue.Partitions.some((lane) => lane.Paused);
const isHeld = (queue) => queue.Partitions.some((lane) => lane.HeldAt);
const flags = (queue) => [isPaused(queue) && badge("paused", "retrying"), isHeld(queue) && badge("held", "failed")];

export async function eventQueuesView() {
  return [
    heading("Event queues"),
    card("All event queues", null, table(await readList("event-queues"), (queue) => queue.Name, {
      Name: (queue) => [link(queue.Name, "events", { name: queue.Name }), flags(queue)],
      Order: (queue) => (queue.Serial ? "serial" : "parallel"),
      "#Partitions": (queue) => queue.Partitions.length,
      "#Listeners": (queue) => new Set(queue.Partitions.map((lane) => lane.Owner).filter(Boolean)).size,
      "#Backlog": (queue) => tally(backlog(queue), "events", { name: queue.Name }),
      "#Oldest": (queue) => duration(Math.max(...queue.Partitions.map((lane) => lane.OldestAge))),
      "#Dead letters": (queue) => tally(deadLetters(queue), "dead-letters", { name: queue.Name }),
      "": queueButtons,
    }, "There is no event queue.")),
  ];
}

export async function eventsView(params) {
  const filter = pick(params, "name", "key", "source", "operation", "partition");
  const [top, page] = await Promise.all([queueTop(params.name, "events"), read("events", params)]);
  const scope = Object.entries(filter).map((pair) => pair.join(" ")).join(", ").replace("name", "queue");
  return [
    top,
    filterForm("events", { name: params.name }, params, ["key", "Key"], ["source", "Source"], ["operation", "Operation"], ["partition", "Partition"]),
    card("Unacknowledged events",
      actions(repair("Remove all", "remove-events", filter, `Remove every event with ${scope}, on all pages?`)),
      eventTable(page.Entries, {
        "": (event) => actions(repair("Remove", "remove-events", only(params.name, event), `Remove event ${event.ID}?`)),
      }, page.Next ? "Nothing matches so far. The next page searches on." : "No event matches."),
      pager("events", params, page)),
  ];
}

export async function deadLettersView({ name }) {
  const [top, letters] = await Promise.all([queueTop(name, "dead-letters"), read("dead-letters", { name })]);
  return [
    top,
    card("Dead letters",
      actions(
        repair("Replay all", "replay-dead-letters", { name }, `Replay every dead letter of ${name}?`),
        repair("Remove all", "remove-dead-letters", { name }, `Remove every dead letter of ${name}?`)),
      eventTable(letters.Entries, {
        Cause: (letter) => preview(letter.Cause),
        "": (letter) => actions(
          repair("Replay", "replay-dead-letters", only(name, letter)),
          repair("Remove", "remove-dead-letters", only(name, letter), `Remove dead letter ${letter.ID}?`)),
      }, "There is no dead letter."),
      cutShort(letters)),
  ];
}

const only = (name, event) => ({ name, partition: event.Partition, position: event.Position });

async function queueTop(name, view) {
  const queue = (await readList("event-queues")).find(({ Name }) => Name === name);
  if (!queue) throw Object.assign(new Error(`there is no event queue ${name}`), { status: 404 });
  const unit = queue.Serial ? "Lane" : "Partition";
  return [
    heading(`Event queue ${name}`, flags(queue), queueButtons(queue)),
    queue.Partitions.map((lane, i) => lane.HeldAt > 0 && alert(`${unit} ${i} is held at position ${lane.HeldAt}: ${lane.HeldBecause}`)),
    card(`${unit}s`, null, heatMap(queue.Partitions.map((lane, i) => ({
      value: lane.Backlog,
      tone: lane.HeldAt > 0 && "failed",
      title: `${unit} ${i}: ${lane.Owner ? `owned by ${lane.Owner}` : "no listener"}, oldest ${duration(lane.OldestAge)}`,
    })))),
    tabs([`events ${count(backlog(queue))}`, route("events", { name }), view === "events"],
      [`dead letters ${count(deadLetters(queue))}`, route("dead-letters", { name }), view === "dead-letters"]),
  ];
}

function queueButtons(queue) {
  const params = { name: queue.Name };
  return actions(
    (isPaused(queue) || isHeld(queue)) && repair("Resume", "resume-events", params),
    !isPaused(queue) && repair("Pause", "pause-events", params));
}

const eventTable = (events, lastColumns, whenEmpty) => table(events, (event) => `${event.Partition} ${event.Position}`, {
  "#Partition": (event) => event.Partition,
  "#Position": (event) => event.Position,
  ID: (event) => [h("code", event.ID), event.PossibleDuplicate && badge("possible duplicate")],
  Key: (event) => event.Key,
  Origin: (event) => [[event.Source, event.Operation].filter(Boolean).join(" · "), pairs(event.Metadata)],
  Stored: (event) => when(event.StoredAt),
  Value: (event) => (event.Omitted ? `${count(event.Omitted)} bytes` : preview(event.Value)),
  ...lastColumns,
}, whenEmpty);
