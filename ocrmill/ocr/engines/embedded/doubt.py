def judge_page(page, readings, rows):
    page.status = "ok" if page.text else "blank"
