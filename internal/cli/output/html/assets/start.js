// This file's name sorts last, so all the others have been run.

function drawComparison() {
  applyComparison();
  drawInput();
  drawNodes();
  drawLoad();
  drawFaults();
  drawMoves();
}

function drawAll() {
  applyFilters();
  drawSummary();
  drawLegend();
  drawComparison();
  drawPlots();
  drawWarnings();
}

setUpToolbar();
byID("close").addEventListener("click", closeDetails);
phone.addEventListener("change", drawPlots);
labelMoves();
drawWhatIfs();
drawWholeForPrinting(drawAll);
followAddress(() => {
  closeDetails();
  drawAll();
});
