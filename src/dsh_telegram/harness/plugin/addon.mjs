// The bundled runtime is one file. To load the small addon that locks a session, its packer unpacks or hashes every
// package of DSH's, at each start. That addon needs no other file, so a copy of it alone is loaded.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'

const LOCKING_ADDON = /\/@deepseek-ai\/node-addon-system-[^/]+\/.*\/system\.node$/

/** @param {string} folder that the agent cannot write */
export function loadLockingAddonAlone(folder) {
  const { dlopen } = process
  process.dlopen = (module, file, ...flags) => {
    if (!LOCKING_ADDON.test(file)) return dlopen(module, file, ...flags)
    const copy = join(folder, `system-${process.pid}.node`)
    try {
      mkdirSync(folder, { recursive: true })
      writeFileSync(copy, readFileSync(file))
      return dlopen(module, copy, ...flags)
    } catch {
      return dlopen(module, file, ...flags) // the folder may be on a disk that is full, or runs nothing
    } finally {
      rmSync(copy, { force: true })
    }
  }
}
