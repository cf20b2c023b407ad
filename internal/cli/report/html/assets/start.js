// This file's name sorts last, so all the others have been run.

function drawComparison() {
  applyComparison();
  drawNodes();
  drawFaults();
  drawMoves();
}

function drawAll() {
  applyFilters();
  drawInput();
  drawSummary();
  drawLegend();
  drawComparison();
  drawPlots();
}

setUpToolbar();
byID("close").addEventListener("click", () => byID("details").close());
labelMoves();
drawWarnings();
drawAll();
