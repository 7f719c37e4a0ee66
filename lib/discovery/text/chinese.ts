/**
 * Everyday Chinese. Ids, param names and allowed values are in English even where descriptions are not, so a Chinese
 * query reaches them only through a glossary. A model wrote it. Each entry is English, then the words that mean it.
 */
const ENTRIES = `
create 创建 新建 建立, add 添加 增加 新增, delete 删除 删掉 移除 去掉, update 更新 修改 编辑 更改, cancel 取消 撤销,
get 获取 查看 查询, search 搜索 查找 寻找 检索, list 列表 列出 清单 哪些, start 开始 启动, stop 停止, pause 暂停,
open 打开 开启, close 关闭, send 发送, receive 接收, save 保存, upload 上传, download 下载, import 导入, export 导出,
copy 复制, move 移动, merge 合并, rename 重命名 改名, assign 分配 指派, submit 提交, publish 发布, share 分享 共享,
approve 批准 审批, reject 拒绝, verify 验证 校验, confirm 确认, check 检查, detect 检测, identify 识别, test 测试,
calculate 计算, estimate 估算 估计, convert 转换 换算, compare 比较 对比, analyze 分析, evaluate 评估 评价,
summary 总结 摘要, monitor 监控 监测, track 跟踪 追踪, notify 通知, remind 提醒, alert 警报 告警 预警, fix 修复,
repair 维修 修理, maintenance 维护 保养, improve 提高 提升 改善 改进, optimize 优化, predict 预测, forecast 预报,
extract 提取, parse 解析, write 撰写 编写 写作, read 阅读 读取, generate 生成, design 设计, build 构建, develop 开发,
deploy 部署, install 安装, configure 配置, set 设置 设定, adjust 调整 调节, control 控制, manage 管理, organize 整理,
plan 计划 规划, schedule 安排 日程, recommend 推荐, advice 建议, guide 指南 指导, select 选择 挑选, filter 筛选 过滤,
sort 排序, rank 排名, classify 分类, match 匹配, simulate 模拟 仿真, diagnose 诊断, audit 审计 审核, scan 扫描,
sync 同步, backup 备份, restore 恢复, encrypt 加密, decrypt 解密, compress 压缩, connect 连接, integrate 集成 整合,
register 注册 报名, login 登录, subscribe 订阅, apply 申请, translate 翻译, explain 解释, record 记录, print 打印,
play 播放, book 预订 预约 预定, buy 购买 采购, sell 出售 销售, order 订单 下单, pay 支付 付款, refund 退款,
rent 租赁 租金 出租, transfer 转账, trade 交易 贸易, product 产品 商品, price 价格 价钱, cost 成本 费用,
budget 预算, invoice 发票, bill 账单, discount 折扣 优惠, customer 客户 顾客, supplier 供应商, supply 供应,
company 公司 企业, business 业务 商业, industry 行业 产业, employee 员工, team 团队, member 成员 会员, user 用户,
job 职位 岗位, work 工作, career 职业, recruit 招聘, resume 简历, interview 面试, salary 工资 薪资, skill 技能,
performance 性能 绩效 表现, efficiency 效率, quality 质量, risk 风险, strategy 策略 战略, trend 趋势, impact 影响,
project 项目, task 任务, progress 进度, goal 目标, priority 优先级, process 流程, resource 资源, report 报告 报表,
delivery 配送 快递, logistics 物流, inventory 库存, warehouse 仓库, ticket 工单 门票 车票, problem 问题,
error 错误, fault 故障, meeting 会议, event 活动 事件, calendar 日历, message 消息 短信, chat 聊天, email 邮件 邮箱,
phone 电话 手机, contact 联系人, account 账户 账号, password 密码, permission 权限, role 角色, security 安全,
privacy 隐私, vulnerability 漏洞, threat 威胁, document 文档, file 文件, folder 文件夹, table 表格, note 笔记,
template 模板, tag 标签, comment 评论, feedback 反馈, rating 评分, survey 调查 问卷, chart 图表, visualize 可视化,
data 数据, statistics 统计, database 数据库, code 代码, programming 编程, software 软件, hardware 硬件, app 应用,
system 系统, server 服务器, service 服务, network 网络, device 设备, computer 电脑 计算机, storage 存储, log 日志,
version 版本, model 模型, algorithm 算法, robot 机器人, sensor 传感器, battery 电池, smart 智能, automatic 自动,
virtual 虚拟, technology 技术 科技, website 网站 网页, link 链接, image 图片 图像, photo 照片, photography 摄影,
video 视频, audio 音频, voice 语音, sound 声音, music 音乐, song 歌曲, movie 电影 影片, actor 演员, tv 电视,
game 游戏, player 玩家 球员, art 艺术, painting 绘画, museum 博物馆, exhibition 展览, book 书籍 图书, novel 小说,
story 故事, poem 诗歌, author 作者, literature 文学, news 新闻, article 文章, text 文本, content 内容, title 标题,
keyword 关键词, topic 主题 话题, style 风格, color 颜色 色彩, media 媒体, social 社交, community 社区,
research 研究, paper 论文, science 科学, experiment 实验, learn 学习, course 课程, education 教育, training 培训 训练,
student 学生, teacher 老师 教师, school 学校, university 大学, exam 考试, grade 成绩, knowledge 知识, knowledge_base 知识库, agent 智能体 代理, gateway 网关,
language 语言, english 英语 英文, chinese 中文 汉语, grammar 语法, vocabulary 词汇 单词, math 数学, physics 物理,
chemistry 化学, biology 生物, history 历史, culture 文化, religion 宗教, philosophy 哲学, finance 金融 财务,
economy 经济, invest 投资, stock 股票, fund 基金, bond 债券, asset 资产, income 收入, expense 支出 开支,
profit 利润, saving 储蓄, balance 余额, bank 银行, loan 贷款, interest 利率 利息, credit 信用, tax 税务 税收,
insurance 保险, retirement 退休 养老, currency 货币, exchange 汇率 兑换, blockchain 区块链, market 市场,
marketing 营销, advertising 广告, brand 品牌, law 法律, regulation 法规, compliance 合规, contract 合同,
case 案件 案例, patent 专利, policy 政策, government 政府, election 选举, population 人口, travel 旅行 旅游,
itinerary 行程, attraction 景点, flight 航班 机票, airport 机场, hotel 酒店 住宿, visa 签证, train 火车 高铁,
bus 公交, subway 地铁, taxi 出租车 打车, traffic 交通, car 汽车, vehicle 车辆, drive 驾驶, parking 停车,
map 地图, route 路线 路径, navigation 导航, distance 距离, location 位置 地点, address 地址, nearby 附近,
city 城市, country 国家, region 地区 区域, house 房屋 房子, property 房产, home 家居 家庭, room 房间,
furniture 家具, light 灯光 照明, cleaning 清洁, building 建筑, material 材料, restaurant 餐厅 饭店,
food 食物 食品 美食, recipe 食谱 菜谱, cook 烹饪, ingredient 食材, drink 饮料 饮品, coffee 咖啡, diet 饮食,
nutrition 营养, health 健康, medical 医疗, doctor 医生, hospital 医院, patient 患者 病人, disease 疾病,
symptom 症状, treatment 治疗, medicine 药物 药品, mental 心理, emotion 情绪 情感, stress 压力, sleep 睡眠,
weight 体重 重量, fitness 健身, exercise 锻炼, sport 运动 体育, match 比赛, football 足球, basketball 篮球,
weather 天气 气象, temperature 温度 气温, humidity 湿度, rain 下雨 降雨, climate 气候, air 空气, water 用水 水质,
environment 环境, pollution 污染, energy 能源, power 电力, carbon 碳排放, waste 垃圾 废物, earthquake 地震,
emergency 紧急 应急, agriculture 农业, crop 作物, soil 土壤, plant 植物, animal 动物, pet 宠物,
clothing 服装 衣服, fashion 时尚, beauty 美容, skin 皮肤 护肤, gift 礼物 礼品, party 聚会 派对, wedding 婚礼,
holiday 节日 假期, child 儿童 孩子, baby 婴儿, friend 朋友, relationship 关系, behavior 行为, habit 习惯,
charity 慈善, donate 捐赠, volunteer 志愿者, astronomy 天文, planet 行星, satellite 卫星, date 日期, time 时间,
age 年龄, name 名称 名字, status 状态, detail 详情, current 当前 现在 目前, latest 最新, daily 每天 每日,
weekly 每周, monthly 每月, high 最高, low 最低, average 平均, total 总计 总数, count 数量, size 大小 尺寸, speed 速度`;

const LONGEST = 3;

let table: Map<string, string[][]> | undefined;

function tableOf(): Map<string, string[][]> {
  const found = new Map<string, string[][]>();
  for (const entry of ENTRIES.split(',').map((text) => text.trim().split(' '))) {
    for (const word of entry.slice(1)) found.set(word, [...(found.get(word) ?? []), entry]);
  }
  return found;
}

/** The glossary's words in a text, each with its English and with the other words that mean the same. */
export function glossesIn(text: string): { word: string; english: string; others: string[] }[] {
  return (text.match(/\p{sc=Han}{2,}/gu) ?? []).flatMap((run) => {
    table ??= tableOf();
    const glosses = [];
    for (let at = 0; at < run.length - 1; at++) {
      const long = run.slice(at, at + LONGEST);
      const word = table.has(long) ? long : run.slice(at, at + 2);
      const entries = table.get(word);
      if (!entries) continue;
      for (const [english = '', ...words] of entries) {
        glosses.push({ word, english, others: words.filter((other) => other !== word) });
      }
      at += word.length - 1;
    }
    return glosses;
  });
}
