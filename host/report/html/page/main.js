// Puts the page together.

function setTheme(isDark) {
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  for (const paint of painters) paint();
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
setTheme(prefersDark.matches);
prefersDark.addEventListener("change", () => setTheme(prefersDark.matches));
document.getElementById("theme").addEventListener(
  "click", () => setTheme(document.documentElement.dataset.theme !== "dark"));

const [pageData, jsonReport] =
  JSON.parse(spellOutHidden(document.getElementById("data").textContent));
const pageTimeline = new Timeline(readTimeline(pageData.timeline, jsonReport.loss));

const sections = [
  findingsSection(jsonReport, pageData.limits),
  pageTimeline.model.strips.length > 0 && timelineSection(pageTimeline, jsonReport, pageData),
  limitsSection(pageData, jsonReport, pageTimeline),
  breakdownSection(jsonReport, pageTimeline.model),
  heatSection(pageData.heat),
  histogramsSection(pageData, pageTimeline.model),
  bandwidthSection(jsonReport),
  costSection(jsonReport),
  tablesSection(jsonReport, pageData.whole_rows, pageTimeline),
].filter(Boolean);

document.title = `${jobName(jsonReport)} · gputap`;
replace(document.querySelector("main"), pageHeader(jsonReport, pageTimeline.model), sections,
  h("footer", {}, `gputap ${pageData.version}`));
replace(document.getElementById("links"),
  sections.map((part) => h("a", {href: `#${part.id}`}, part.querySelector("h2").textContent)));
