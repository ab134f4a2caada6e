"use strict";

const findings = [...document.querySelectorAll(".finding")];
const filter = document.getElementById("filter");
const searchText = new Map();

function textOf(finding) {
  if (!searchText.has(finding)) searchText.set(finding, finding.textContent.toLowerCase());
  return searchText.get(finding);
}

function shownFindings() {
  return findings.filter((finding) => !finding.hidden);
}

function labelExpandButton() {
  const allOpen = shownFindings().every((finding) => finding.open);
  filter.expand.textContent = allOpen ? "Collapse all" : "Expand all";
}

function applyFilter() {
  const words = filter.words.value.toLowerCase().split(/\s+/);
  const statuses = new FormData(filter).getAll("status");
  const kind = filter.kind.value;
  for (const finding of findings) {
    finding.hidden = !(
      statuses.includes(finding.dataset.status) &&
      (kind === "" || kind === finding.dataset.kind) &&
      words.every((word) => textOf(finding).includes(word))
    );
  }
  filter.shown.value = `${shownFindings().length} of ${findings.length} shown`;
  labelExpandButton();
}

function expandOrCollapseAll() {
  const open = shownFindings().some((finding) => !finding.open);
  for (const finding of shownFindings()) finding.open = open;
  labelExpandButton();
}

function scrollToBlame(finding) {
  for (const listing of finding.querySelectorAll(".listing")) {
    const blamed = listing.querySelector("mark");
    if (blamed) listing.scrollTop = blamed.offsetTop - listing.clientHeight / 2;
  }
}

function openLinkedFinding() {
  const finding = findings.find(({ id }) => `#${id}` === location.hash);
  if (!finding) return;
  if (finding.hidden) {
    filter.reset();
    applyFilter();
  }
  finding.open = true;
  finding.scrollIntoView();
}

async function copyCommand(button) {
  const command = button.previousElementSibling;
  try {
    await navigator.clipboard.writeText(command.textContent);
    button.textContent = "Copied";
  } catch {
    // A page that is served over plain HTTP has no clipboard.
    getSelection().selectAllChildren(command);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

if (filter) {
  filter.hidden = false;
  filter.addEventListener("input", applyFilter);
  filter.addEventListener("change", applyFilter);
  filter.addEventListener("submit", (event) => event.preventDefault());
  filter.expand.addEventListener("click", expandOrCollapseAll);
  for (const finding of findings) {
    finding.addEventListener("toggle", () => finding.open && scrollToBlame(finding));
    finding.querySelector("summary").addEventListener("click", () => setTimeout(labelExpandButton));
  }
  for (const button of document.querySelectorAll(".command button")) {
    button.hidden = false;
    button.addEventListener("click", () => copyCommand(button));
  }
  addEventListener("hashchange", openLinkedFinding);
  applyFilter();
  scrollToBlame(findings[0]);
  openLinkedFinding();
}
