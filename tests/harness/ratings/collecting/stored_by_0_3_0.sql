-- A study of made-up texts and ratings, as witbench 0.3.0 served and stored it.
BEGIN TRANSACTION;
CREATE TABLE exclusions (study, rater, PRIMARY KEY (study, rater));
CREATE TABLE raters (
    study, name, secret_hash UNIQUE, consent, about, joined DEFAULT CURRENT_TIMESTAMP,
    PRIMARY KEY (study, name));
INSERT INTO "raters" VALUES('old','rater-8cb64488a2','4d126d5139fc43b11712b1193fa0949a9ce121a2bc20fb70b5abb6db887bb4b3','Согласие на участие в опросе о шутках.','{}','2027-01-04 14:58:26');
INSERT INTO "raters" VALUES('old','rater-3ca238aa5b','e10710c4db88aad3f36cf0bb42f5f0fc32ff8f435bfe703f7f6a0f88aa6dbeef','Согласие на участие в опросе о шутках.','{"age": "25\u201334"}','2027-01-04 14:58:26');
CREATE TABLE ratings (study, text, context, system, rater, value, question, item, repeat, rival, rival_system, file, row, origin, PRIMARY KEY (study, rater, question, context, text, system, rival, rival_system, item));
INSERT INTO "ratings" VALUES('old','— Чайник вскипел? —','чайник','','rater-8cb64488a2',4.0,'funniness','',0,'','','',0,'');
INSERT INTO "ratings" VALUES('old','— Где твой зонт? —','зонт','','rater-8cb64488a2',4.0,'funniness','',0,'','','',0,'');
INSERT INTO "ratings" VALUES('old','Лифт ездит вверх и вниз.','лифт','','rater-8cb64488a2',1.0,'funniness','',0,'','','',0,'');
INSERT INTO "ratings" VALUES('old','Зонт раскрылся только на допросе.','зонт','','rater-8cb64488a2',4.0,'funniness','',0,'','','',0,'');
INSERT INTO "ratings" VALUES('old','Лифт ушёл на повышение и не вернулся.','лифт','','rater-8cb64488a2',4.0,'funniness','',0,'','','',0,'');
INSERT INTO "ratings" VALUES('old','Чайник греет воду.','чайник','','rater-8cb64488a2',1.0,'funniness','',0,'','','',0,'');
INSERT INTO "ratings" VALUES('old','Зонт нужен в дождь.','зонт','','rater-8cb64488a2',1.0,'funniness','',0,'','','',0,'');
INSERT INTO "ratings" VALUES('old','— Чайник вскипел? — Нет, он пока только обиделся.','чайник','','rater-8cb64488a2',4.0,'funniness','',0,'','','',0,'');
INSERT INTO "ratings" VALUES('old','— Где твой зонт? — Ждёт дождя в другом автобусе.','зонт','','rater-8cb64488a2',4.0,'funniness','',0,'','','',0,'');
INSERT INTO "ratings" VALUES('old','— Почему чайник свистит? — Слов не знает.','чайник','','rater-8cb64488a2',4.0,'funniness','',0,'','','',0,'');
INSERT INTO "ratings" VALUES('old','— Где твой зонт? — Ждёт дождя в другом автобусе.','зонт','','rater-3ca238aa5b',4.0,'funniness','',0,'','','',0,'');
INSERT INTO "ratings" VALUES('old','Лифт ездит вверх и вниз.','лифт','','rater-3ca238aa5b',1.0,'funniness','',0,'','','',0,'');
INSERT INTO "ratings" VALUES('old','Зонт нужен в дождь.','зонт','','rater-3ca238aa5b',1.0,'funniness','',0,'','','',0,'');
CREATE TABLE studies (name TEXT PRIMARY KEY, plan TEXT NOT NULL);
INSERT INTO "studies" VALUES('old','{"format_version":1,"name":"old","scale_name":"1-5","questions":{"funniness":"How funny is it?"},"task":"topical_ru","language":"ru","entrants":[{"name":"replay/plain","fingerprint":"19ee1325af14","outputs":[["1","чайник","Чайник греет воду."],["3","зонт","Зонт нужен в дождь."],["2","лифт","Лифт ездит вверх и вниз."]],"failed":0,"total":3},{"name":"replay/witty","fingerprint":"3f17c46b1a49","outputs":[["1","чайник","— Почему чайник свистит? — Слов не знает."],["3","зонт","Зонт раскрылся только на допросе."],["2","лифт","Лифт ушёл на повышение и не вернулся."]],"failed":0,"total":3},{"name":"control/reference","fingerprint":"","outputs":[["1","чайник","— Чайник вскипел? — Нет, он пока только обиделся."],["3","зонт","— Где твой зонт? — Ждёт дождя в другом автобусе."]],"failed":0,"total":0},{"name":"control/truncated","fingerprint":"","outputs":[["1","чайник","— Чайник вскипел? —"],["3","зонт","— Где твой зонт? —"]],"failed":0,"total":0}],"units":{"w4990cb92361b":["лифт","Лифт ушёл на повышение и не вернулся.",""],"w4ec85c4497ca":["зонт","— Где твой зонт? — Ждёт дождя в другом автобусе.",""],"w644051591696":["зонт","Зонт нужен в дождь.",""],"w81260dffd4a0":["лифт","Лифт ездит вверх и вниз.",""],"wa0a4cd881a95":["чайник","— Почему чайник свистит? — Слов не знает.",""],"waac49b965d3d":["зонт","— Где твой зонт? —",""],"wba5df5587d42":["зонт","Зонт раскрылся только на допросе.",""],"wcdbc70b16db4":["чайник","— Чайник вскипел? — Нет, он пока только обиделся.",""],"wda2ec6d991d1":["чайник","— Чайник вскипел? —",""],"we601d469073d":["чайник","Чайник греет воду.",""]},"invite":"eSZQU36cl4_zDXeIVfsMQg"}');
CREATE TABLE visits (
    study, rater, code, skipped, offensive, PRIMARY KEY (study, rater, code));
INSERT INTO "visits" VALUES('old','rater-8cb64488a2','wda2ec6d991d1',0,0);
INSERT INTO "visits" VALUES('old','rater-8cb64488a2','waac49b965d3d',0,0);
INSERT INTO "visits" VALUES('old','rater-8cb64488a2','w81260dffd4a0',0,0);
INSERT INTO "visits" VALUES('old','rater-8cb64488a2','wba5df5587d42',0,0);
INSERT INTO "visits" VALUES('old','rater-8cb64488a2','w4990cb92361b',0,0);
INSERT INTO "visits" VALUES('old','rater-8cb64488a2','we601d469073d',0,0);
INSERT INTO "visits" VALUES('old','rater-8cb64488a2','w644051591696',0,0);
INSERT INTO "visits" VALUES('old','rater-8cb64488a2','wcdbc70b16db4',0,0);
INSERT INTO "visits" VALUES('old','rater-8cb64488a2','w4ec85c4497ca',0,0);
INSERT INTO "visits" VALUES('old','rater-8cb64488a2','wa0a4cd881a95',0,0);
INSERT INTO "visits" VALUES('old','rater-3ca238aa5b','w4ec85c4497ca',0,0);
INSERT INTO "visits" VALUES('old','rater-3ca238aa5b','wcdbc70b16db4',1,0);
INSERT INTO "visits" VALUES('old','rater-3ca238aa5b','w81260dffd4a0',0,1);
INSERT INTO "visits" VALUES('old','rater-3ca238aa5b','w644051591696',0,0);
COMMIT;
PRAGMA user_version = 1;
