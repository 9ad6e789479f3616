// The server's web port. start.js swaps in the one that it starts.
export default "http://127.0.0.1:8080";
