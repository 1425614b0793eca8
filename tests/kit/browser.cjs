// DSH's web interface in Chromium: node browser.cjs CHROMIUM. Each line of input is code that uses `page`.
const { createInterface } = require('node:readline')
const { chromium } = require('playwright-core')

;(async () => {
  const quiet = ['--disable-background-networking', '--disable-component-update', '--disable-sync']
  const browser = await chromium.launch({ executablePath: process.argv[2], args: quiet })
  const page = await browser.newPage({ locale: 'en-US' })
  page.setDefaultTimeout(30_000)
  await page.route((target) => target.hostname !== '127.0.0.1', (route) => route.abort())
  const notice = page.getByRole('dialog', { name: 'Preview Notice' })
  await page.addLocatorHandler(notice, () => notice.getByRole('button').click())
  for await (const line of createInterface({ input: process.stdin })) {
    const error = await new Function('page', `return ${line}`)(page).then(() => null, String)
    console.log(JSON.stringify({ error, shown: await page.locator('body').ariaSnapshot() }))
  }
  await browser.close()
})()
