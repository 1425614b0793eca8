// Prints the text of DSH's web interface once it shows some words: node sidebar.cjs CHROMIUM URL WORDS
const { chromium } = require('playwright-core')

const [executablePath, url, words] = process.argv.slice(2)
;(async () => {
  const quiet = ['--disable-background-networking', '--disable-component-update', '--disable-sync']
  const browser = await chromium.launch({ executablePath, args: quiet })
  try {
    const page = await browser.newPage({ locale: 'en-US' })
    await page.route((target) => target.hostname !== '127.0.0.1', (route) => route.abort())
    await page.goto(url)
    await page.getByText(words).first().waitFor({ timeout: 40_000 }).catch(() => {})
    console.log(await page.locator('body').ariaSnapshot())
  } finally {
    await browser.close()
  }
})()
