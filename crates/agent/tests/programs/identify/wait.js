// Prints the version of Node.js, and waits.
console.log(process.versions.node);
setTimeout(() => {}, 120000);
