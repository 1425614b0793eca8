// A session's view of the disk, as the bridge described it.
import { dirname, isAbsolute } from 'node:path'

const TEMPORARY = /^\/(var\/)?tmp(?=\/|$)/
const IN_TEMPORARY = /^\/(var\/)?tmp\/[^/]+/
// File tools run in DSH's own process, whose /proc shows its environment and the bridge's.
const NEVER = /^\/(proc|dev)(\/|$)/

/** The longest entry that holds a path decides. @param {Box} box @param {string} path */
function placeOf({ readable }, path) {
  while (!Object.hasOwn(readable, path) && path !== dirname(path)) path = dirname(path)
  return path
}

/** @param {Box} box @param {string} path with no links in it */
export const canRead = (box, path) => !NEVER.test(path) && box.readable[placeOf(box, path)] === true

/** Whether something below it is hidden. @param {Box} box @param {string} folder */
export const holdsHidden = ({ readable }, folder) =>
  folder === '/' || Object.keys(readable).some((path) => !readable[path] && path.startsWith(`${folder}/`))

/**
 * To the agent, /tmp is its session's own, but for the folders there that lead to something it is shown.
 * @param {Box} box @param {string} path @param {string} [cwd]
 */
export function onThisMachine({ tmp, readable }, path, cwd) {
  const whole = isAbsolute(path) || !cwd || !path.trim() ? path : `${cwd}/${path}`
  const entry = whole.match(IN_TEMPORARY)?.[0]
  const isShown = (/** @type {string} */ place) => `${place}/`.startsWith(`${entry}/`)
  if (!tmp || !TEMPORARY.test(whole) || (entry && Object.keys(readable).some(isShown))) return whole
  return whole.replace(TEMPORARY, () => tmp)
}
