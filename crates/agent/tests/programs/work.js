// Three quarters of its time under one function, and a quarter under another. Its argument is milliseconds of CPU.
let sink = 0;
function burn() {
  for (let count = 100000 + (sink & 0x3ffff); count > 0; count--) sink = (sink * 31 + count) | 0;
}
function threeQuarters() {
  burn();
  burn();
  burn();
}
function oneQuarter() {
  burn();
}
for (const end = process.cpuUsage().user + 1000 * process.argv[2]; process.cpuUsage().user < end; ) {
  threeQuarters();
  oneQuarter();
}
