// Lets a user say to their DSH agent: "Install the Telegram bridge, my token is … and my chat id is …".
import { defineTool } from '@deepseek-ai/dsh-tools'

const NAME = 'install_telegram_bridge'
const id = [{ type: 'string' }, { type: 'number' }]
const text = { type: 'string', required: true }

/** @param {Context} ctx @param {import('./supervisor.mjs').Supervisor} bridge */
export function registerInstallTool(ctx, bridge) {
  /** It opens a way into the machine, which a sandboxed agent may not do unasked. @param {ToolCall} call @param {string} reason */
  async function requireApproval({ agent, callId, signal }, reason) {
    if (ctx.get('sandboxPolicy').resolve({ session: agent?.session }).mode === 'danger-full-access') return
    const outcome = await ctx.get('approval').request({ agent: /** @type {Agent} */ (agent), toolName: NAME, callId, reason, signal })
    if (outcome !== 'allowed-once') {
      throw new Error(`Approval was not given (${outcome}), so nothing has changed. The user can run \`dsh-telegram setup\` instead.`)
    }
  }

  ctx.tools.register(defineTool({
    name: NAME,
    description:
      'Connect this DSH to a Telegram bot, so that the listed chats can use the agent from Telegram. ' +
      'It takes effect at once and lasts across restarts. Call it again to change the token or the list. ' +
      'Use it only when the user asks for it, with values that the user gave.',
    parameters: {
      bot_token: { type: 'string', description: 'From @BotFather. Leave it out to keep the stored one.' },
      allowed_chat_ids: {
        oneOf: [{ type: 'array', items: { oneOf: id } }, ...id],
        required: true,
        description: 'The whole allow list. A positive id is a user, a negative one a group.',
      },
    },
    output: {
      schema: {
        type: 'object',
        additionalProperties: false,
        properties: { plugin_id: text, package_id: text, bot_name: text, note: text },
      },
      render: (_, value) => [{ type: 'text', text: JSON.stringify(value) }],
    },
    async execute(input, call) {
      const { reason } = await bridge.request('checkInstall', input, call.signal)
      await requireApproval(call, reason)
      return bridge.request('install', input, call.signal)
    },
  }))
}
