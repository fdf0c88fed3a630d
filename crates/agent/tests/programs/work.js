// Three quarters of its time under one function, and a quarter under another.
let sink = 0;
function burn() {
  for (let count = 0; count < 300000; count++) sink = (sink * 31 + count) | 0;
}
function threeQuarters() {
  burn();
  burn();
  burn();
}
function oneQuarter() {
  burn();
}
for (const end = Date.now() + 2000; Date.now() < end; ) {
  threeQuarters();
  oneQuarter();
}
