// Whatever goes wrong with this bundle, the user's DSH must still start. So this file imports nothing of DSH's
// before it runs, and an entry that uses it asks for no service, which an older DSH might lack.

const NEEDED = '0.2.1'
const FIRST_CANDIDATE = 2

/** The range of the bundle's peer dependencies, which older versions of DSH do not check. @param {string} version */
export function isSupported(version) {
  const [, patch, candidate] = /^0\.2\.(\d+)(?:-rc\.(\d+))?$/.exec(version) ?? []
  return candidate ? patch === '1' && Number(candidate) >= FIRST_CANDIDATE : Number(patch) >= 1
}

/** Never stdout, which may be another protocol's. @param {string} name @param {string} line */
export const say = (name, line) => void process.stderr.write(`${name}: ${line}\n`)

/**
 * @template Config
 * @param {string} name @param {Context} ctx @param {Config} config
 * @param {() => Promise<{inject: ServiceName[], apply(ctx: Context, config: Config): void}>} load
 */
export async function applyGuarded(name, ctx, config, load) {
  const giveUp = (/** @type {any} */ error) => say(name, `It is off: ${String(error?.message ?? error).split('\n')[0]}`)
  const version = await import('@deepseek-ai/dsh-llm').then((llm) => llm.APP_IDENTITY.version).catch(() => '')
  if (!isSupported(version)) {
    return giveUp(`it needs DSH ${NEEDED}, and this is ${version ? `DSH ${version}` : 'an older one'}. Upgrade DSH, or run \`dsh-telegram\` on its own, which brings its own DSH.`)
  }
  try {
    const { inject, apply } = await load()
    ctx.inject(inject, (inner) => {
      try {
        apply(inner, config)
      } catch (error) {
        giveUp(error)
      }
    })
  } catch (error) {
    giveUp(error)
  }
}
