// Keeps some paths from being read, in terms of each sandbox back end.
import { existsSync, statSync } from 'node:fs'
import { basename } from 'node:path'

/** @param {string} path @param {string} folder */
export const isWithin = (path, folder) => path === folder || path.startsWith(folder.replace(/\/?$/, '/'))

/** @typedef {(options: string[], hidden: string[], shown: string[]) => string[]} Hider */

/** @type {Record<string, Hider>} */
const hiders = {
  // Whole folders are covered, so that files made or replaced later are covered too.
  bwrap: (options, hidden, shown) => [
    ...options,
    // Without this, a command run as root could unmount the covers.
    '--cap-drop', 'ALL',
    ...hidden.flatMap((path) => (statSync(path).isDirectory() ? ['--tmpfs', path] : ['--ro-bind', '/dev/null', path])),
    ...shown.flatMap((path) => ['--ro-bind', path, path]),
  ],

  // In a Seatbelt profile the last rule that matches wins.
  'sandbox-exec'([launcher, flag, profile], hidden, shown) {
    /** @param {string} rule @param {string[]} paths */
    const rules = (rule, paths) => paths.map((path) => `(${rule} (subpath "${path.replace(/["\\]/g, '\\$&')}"))`)
    return [launcher, flag, [profile, ...rules('deny file-read-data file-write*', hidden), ...rules('allow file-read-data', shown)].join(' ')]
  },
}

/** Landlock, for one, can only grant access. @param {string} program */
export const canHide = (program) => basename(program) in hiders

/** @param {string[]} argv a sandbox's command line @param {Guard} guard */
export function hideFromCommand(argv, { hidden, shown }) {
  const hider = hiders[basename(argv[0])]
  if (!hider) throw new Error(`Shell commands are refused: ${argv[0]} cannot hide the bridge's secrets. Install bubblewrap.`)
  const end = argv.indexOf('--')
  return [...hider(argv.slice(0, end), hidden.filter(existsSync), shown.filter(existsSync)), ...argv.slice(end)]
}
