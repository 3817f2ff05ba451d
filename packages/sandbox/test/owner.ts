// Starts a supervised process, says what belongs to it, and waits to be ended.
import { Supervisor } from '../src/processes/supervisor.ts';

const supervisor = new Supervisor(process.env);
const { pid } = supervisor.launch('sleeper', ['sleep', '600']);
console.log(JSON.stringify({ directory: supervisor.directory, pid }));
