// Shows what tracing cost, and the warnings that tracing may have changed spans' times.

function warningRow(warning) {
  return h("article.finding.primary", {style: "--tone:var(--warning)"},
    h("div", {},
      h("div.bar", {}, h("h3", {}, "These times may be wrong"), h("span.severity", {}, "warning"),
        clipped("span.chip", `site ${warning.site}`)),
      h("p", {}, warning.evidence), h("p.advice", {}, h("b", {}, "Try: "), warning.advice)));
}

function warningsCard({warnings}) {
  if (!warnings) return null;
  const list = h("div.card.findings.warnings");
  return [list, paged(list, warnings, 3, warningRow)];
}

function costSection({cost, ranks, window}) {
  if (!cost) return null;
  const rate = (key, label) => key in cost && fact(countText(Math.round(cost[key])), label);
  const core = `of a core draining${ranks.length > 1 ? ", for each rank" : ""}`;

  return section("cost", "Cost of tracing", null,
    h("div.card.cost", {}, fact(countText(cost.records), "records from lanes"),
      rate("records_per_second", "records a second"),
      rate("busiest_lane_spans_per_second", "spans a second on the busiest lane"),
      fact(countText(cost.claims), "lane openings"), fact(countText(cost.refills), "refills"),
      fact(countText(cost.waits), "waits for room"),
      "drain_cores" in cost && fact(shareText(cost.drain_cores), core),
      cost.shared_drain_ns > 0 &&
        fact(shareText(cost.shared_drain_ns / cost.drain_ns), "of draining on extra threads")),
    window && note("The counts are of the whole run."));
}
